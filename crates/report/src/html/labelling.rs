//! A page on which a person labels a plan's images, without seeing the model's answers.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{PreEscaped, html};
use serde::Serialize;
use words::printable;

const SCRIPT: &str = include_str!("labelling.js");

#[derive(Serialize)]
pub struct LabellingPage {
    /// The name under which the table is saved.
    pub file: String,
    pub separator: char,
    pub header: Vec<String>,
    pub label_column: usize,
    pub classes: Vec<String>,
    pub rows: Vec<ToLabel>,
    /// The command that reads the saved table.
    #[serde(skip)]
    pub next: String,
}

#[derive(Serialize)]
pub struct ToLabel {
    /// As the table has them.
    pub cells: Vec<String>,
    pub round: usize,
    #[serde(skip)]
    pub jpeg: Vec<u8>,
}

impl LabellingPage {
    pub fn to_html(&self) -> String {
        let plan = BASE64_STANDARD.encode(serde_json::to_vec(self).expect("every key is text"));
        let body = html! {
            main.labelling data-plan=(plan) {
                p.brand { "secondpoll plan" }
                h1 { "Label " (printable(&self.file)) }
                noscript { "This page needs JavaScript." }
                progress max=(self.rows.len()) value="0" {}
                p #status role="status" {}
                template { @for row in &self.rows { img alt="The image to label" src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(&row.jpeg)) }; } }
                div #image {}
                div #choices {}
                p {
                    input #typed aria-label="Class" placeholder="or type a class" autocomplete="off" autofocus;
                    button #save type="button" { "Save the table" }
                }
                p.muted {
                    "A class's key labels the image. " kbd { "Enter" } " takes the first class that is shown, and "
                    kbd { "Shift" } "+" kbd { "Enter" } " a new one as typed. " kbd { "←" } " " kbd { "→" } " move, and "
                    kbd { "Ctrl" } "+" kbd { "S" } " saves. This browser keeps your work. Label hard images too: \
                    a sample with gaps is no longer random."
                }
                p.muted { "Then run " code { (printable(&self.next)) } }
            }
            script { (PreEscaped(SCRIPT)) }
        };
        super::page(
            &format!("plan: label {}", printable(&self.file)),
            &super::allowing(SCRIPT),
            body,
        )
    }
}
