//! From flags to the typed configurations that the other crates take.

use corpus::config::{
    self, DescribeConfig, FeatureConfig, InputConfig, MetadataConfig, PreprocessingConfig,
    RunConfig,
};
use corpus::loading::path_of;
use evaluation::config::{
    ColumnsConfig, DeploymentConfig, ExamineConfig, PopulationConfig, SamplingConfig, TrustConfig,
};
use evaluation::target::TargetConfig;
use remedies::config::{AugmentConfig, BalanceConfig, SplitConfig, TrainConfig};

use super::remedies::{Augment, Balance, Split, Train};
use super::shared::PreprocessingOptions;
use super::trust::{Bias, Columns, DeploymentOptions, Goal, Sampling};
use super::{
    Common, DescribeOptions, Examine, FeatureOptions, Input, ManifestColumns, MetadataOptions,
    Trust,
};

impl Common {
    pub(crate) fn config(&self) -> RunConfig {
        RunConfig { confidence: self.confidence, seed: self.seed, cache: self.cache.clone() }
    }
}

impl Input {
    pub(crate) fn config(&self) -> InputConfig {
        InputConfig {
            map: self.map.clone(),
            format: self.format,
            data_box_format: self.data_box_format,
            run_order: self.run_order,
            images: self.images.clone(),
            metadata: self.metadata.clone(),
            cluster: self.cluster.clone().map(Into::into).unwrap_or_default(),
            layout: self.layout.clone(),
            masks: self.masks.clone(),
            ignore_index: self.mask_reading.ignore_index,
            mask_values: self.mask_reading.mask_values,
            palette: self.mask_reading.palette,
            fps: self.fps,
        }
    }
}

impl ManifestColumns {
    pub(crate) fn config(&self) -> config::ManifestColumns {
        config::ManifestColumns { file: self.file.clone(), label: self.label.clone() }
    }
}

impl FeatureOptions {
    pub(crate) fn config(&self) -> FeatureConfig {
        FeatureConfig {
            kind: self.features.clone(),
            embeddings: self.embeddings.clone(),
            backbone: self.backbone.clone(),
            preprocessing: self.preprocessing.config(),
        }
    }
}

impl DescribeOptions {
    pub(crate) fn config(&self) -> DescribeConfig {
        DescribeConfig {
            describe: self.describe,
            concepts: self.concepts.clone(),
            siglip: self.siglip.clone(),
        }
    }
}

impl PreprocessingOptions {
    pub(crate) fn config(&self) -> PreprocessingConfig {
        PreprocessingConfig {
            mean: self.mean,
            std: self.std,
            size: self.size,
            resize: self.resize,
            bgr: self.bgr,
            rgb: self.rgb,
        }
    }
}

impl MetadataOptions {
    pub(crate) fn config(&self) -> MetadataConfig {
        MetadataConfig {
            by: self.by.clone(),
            subject: self.subject.clone(),
            population_shares: self.population_shares.clone(),
            date: self.date.clone(),
            date_order: self.date_order,
            people: self.people.clone(),
            unsafe_synsets: self.unsafe_synsets.clone(),
            imageability: self.imageability.clone(),
            derived_from: self.derived_from.clone(),
            pretrained: self.pretrained.clone(),
            licence: self.licence.clone(),
            intended_use: self.intended_use,
            registry: self.registry.clone(),
        }
    }
}

impl Trust {
    pub(crate) fn config(&self) -> TrustConfig {
        TrustConfig {
            predictions: self.predictions.clone(),
            by: self.by.clone(),
            per: self.per.clone(),
            versus: self.versus.clone(),
            train: self.train.clone(),
            plan: self.plan.clone(),
            data: self.data.clone(),
            split: self.split.clone(),
            numbering: self.answers.numbering,
            blank_label: self.answers.blank_label,
            task: self.task,
            box_format: self.boxes.box_format.clone(),
            join: self.boxes.join,
            min_map: self.min_map,
            min_miou: self.min_miou,
            min_recall: self.min_recall,
            min_precision: self.min_precision,
            max_detections: self.max_detections,
            hours: self.hours,
            min_gamma: self.min_gamma,
            sample: self.sample,
            columns: self.columns.config(),
            sampling: self.sampling.config(),
            deployment: self.deployment.config(),
            goal: self.goal.config(),
            bias: self.bias.config(),
            input: self.input.config(),
            features: self.features.config(),
            describing: self.describing.config(),
            run: self.common.config(),
        }
    }
}

impl super::Audit {
    /// Returns what `trust` would be asked of `--predictions`, if they are given.
    pub(crate) fn of_predictions(&self) -> Option<TrustConfig> {
        Some(TrustConfig {
            predictions: self.predictions.clone()?,
            data: Some(path_of(&self.data)),
            split: self.split.clone(),
            numbering: self.answers.numbering,
            blank_label: self.answers.blank_label,
            box_format: self.boxes.box_format.clone(),
            join: self.boxes.join,
            max_detections: self.max_detections,
            input: self.corpus_options.input.config(),
            run: self.corpus_options.common.config(),
            ..TrustConfig::default()
        })
    }
}

impl Columns {
    pub(crate) fn config(&self) -> ColumnsConfig {
        ColumnsConfig {
            label: self.label.clone(),
            prediction: self.prediction.clone(),
            loss: self.loss.clone(),
            max_loss: self.max_loss,
            positive: self.positive.clone(),
            threshold: self.threshold,
            false_match_rate: self.false_match_rate,
            top_k: self.top_k.clone(),
            prevalence: self.prevalence,
            abstain: self.abstain.clone(),
        }
    }
}

impl Sampling {
    pub(crate) fn config(&self) -> SamplingConfig {
        SamplingConfig {
            random_sample: self.random_sample,
            weight: self.weight.clone(),
            strata: self.strata.clone(),
            stratum_size: self.stratum_size.clone(),
        }
    }
}

impl DeploymentOptions {
    pub(crate) fn config(&self) -> DeploymentConfig {
        DeploymentConfig {
            field: self.field.clone(),
            field_images: self.field_images.clone(),
            adjust: self.adjust.clone(),
            margins: self.margins.clone(),
            opinions: self.opinions.clone(),
            estimator: self.estimator,
        }
    }
}

impl Goal {
    pub(crate) fn config(&self) -> TargetConfig {
        TargetConfig {
            require: self.require.clone(),
            max_error: self.max_error,
            max_drop: self.max_drop.map(|margin| margin.size),
            is_drop_in_percent: self.max_drop.is_some_and(|margin| margin.is_in_percent),
            target: self.target,
            demand_rate: self.demand_rate,
        }
    }
}

impl Bias {
    pub(crate) fn config(&self) -> PopulationConfig {
        PopulationConfig {
            population: self.population,
            truth: self.truth,
            reference: self.reference.clone(),
        }
    }
}

impl Examine {
    pub(crate) fn config(&self) -> ExamineConfig {
        ExamineConfig {
            model: self.model.clone(),
            data: path_of(&self.data),
            classes: self.classes.clone(),
            budget: self.budget,
            rise: self.rise,
            backbone: self.backbone.clone(),
            false_alarms: self.false_alarms,
            preprocessing: self.preprocessing.config(),
            decoding: self.decoding.config(),
        }
    }
}

impl Split {
    pub(crate) fn config(&self) -> SplitConfig {
        SplitConfig {
            shares: self.shares.clone(),
            hold_out: self.hold_out.clone(),
            keep_test: self.keep_test,
            date_order: self.date_order,
        }
    }
}

impl Balance {
    pub(crate) fn config(&self) -> BalanceConfig {
        BalanceConfig {
            by: self.by.clone(),
            to: self.to.clone(),
            weights: self.weights,
            per_class: self.per_class,
            private: self.private,
            split: self.split.clone(),
        }
    }
}

impl Augment {
    pub(crate) fn config(&self) -> AugmentConfig {
        AugmentConfig { copies: self.copies, no_flip: self.no_flip }
    }
}

impl Train {
    pub(crate) fn config(&self) -> TrainConfig {
        TrainConfig {
            method: self.method,
            cost: self.cost,
            lambda: self.lambda,
            by: self.by.clone(),
        }
    }
}

impl super::Plan {
    pub(crate) fn clustering(&self) -> data::Clustering {
        self.cluster.clone().map(Into::into).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use serde::de::DeserializeOwned;
    use serde_json::{Value, json};

    use crate::cli::Command;

    fn parse(line: &str) -> Command {
        crate::parse(line.split(' ').chain(["--cache", "c"])).unwrap().command
    }

    fn assert_same<Config: Debug + DeserializeOwned>(of_flags: Config, document: Value) {
        let read: Config = serde_json::from_value(document).unwrap();
        assert_eq!(format!("{read:#?}"), format!("{of_flags:#?}"));
    }

    #[test]
    fn a_document_gives_the_configuration_that_flags_do() {
        let line = "trust t.csv --by site --target sil2 --estimator raking-to-margins --format openimages --features classic --resize crop";
        let Command::Trust(flags) = parse(line) else { unreachable!() };
        assert_same(
            flags.config(),
            json!({
                "predictions": "t.csv",
                "by": ["site"],
                "goal": {"target": "sil2"},
                "deployment": {"estimator": "raking-to-margins"},
                "input": {"format": "openimages"},
                "features": {"features": "classic", "preprocessing": {"resize": "crop"}},
                "run": {"cache": "c"},
            }),
        );
        let Command::Examine(flags) = parse("examine m.onnx d --budget 50") else { unreachable!() };
        assert_same(
            flags.config(),
            json!({"model": "m.onnx", "data": "d", "budget": {"passes": 50}}),
        );
        let Command::Audit(flags) = parse("audit d --use research --date-order dmy") else {
            unreachable!()
        };
        assert_same(flags.metadata.config(), json!({"use": "research", "date-order": "dmy"}));
    }
}
