//! What each remedy is asked. Each field means what the flag of its name does.

use data::DateOrder;
use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SplitConfig {
    pub shares: Vec<f64>,
    pub hold_out: Option<String>,
    pub keep_test: bool,
    pub date_order: Option<DateOrder>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct BalanceConfig {
    pub by: Vec<String>,
    #[serde(default)]
    pub to: Vec<String>,
    #[serde(default)]
    pub weights: bool,
    #[serde(default)]
    pub per_class: bool,
    #[serde(default)]
    pub private: bool,
    pub split: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct AugmentConfig {
    pub copies: u8,
    pub no_flip: bool,
}

impl Default for AugmentConfig {
    fn default() -> Self {
        Self { copies: 1, no_flip: false }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TrainConfig {
    pub method: Option<TrainMethod>,
    pub cost: Option<f64>,
    pub lambda: Option<f64>,
    pub by: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TrainMethod {
    UndoBias,
    Pooled,
}
