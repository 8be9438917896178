//! A page on which a person labels a plan's images, without seeing the model's answers.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, PreEscaped, html};
use serde::Serialize;
use words::printable;

const SCRIPT: &str = concat!(include_str!("work.js"), include_str!("labelling.js"));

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
    pub image: Shown,
}

pub enum Shown {
    Jpeg(Vec<u8>),
    /// The path of an image that is tagged as having burnt-in text.
    Withheld(String),
}

impl Shown {
    fn draw(&self) -> Markup {
        html! { @match self {
            Self::Jpeg(jpeg) => {
                img alt="The image to label" src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) };
            }
            Self::Withheld(path) => p.withheld {
                "This image is tagged as having burnt-in text, so it is not in the page. Open "
                code { (printable(path)) } " in your own viewer."
            }
        } }
    }
}

impl LabellingPage {
    pub fn to_html(&self) -> String {
        let plan = BASE64_STANDARD.encode(serde_json::to_vec(self).expect("every key is text"));
        let body = html! {
            main.labelling data-work=(super::work_key([plan.as_bytes()])) data-plan=(plan) {
                p.brand { "secondpoll plan" }
                h1 { "Label " (printable(&self.file)) }
                noscript { "This page needs JavaScript." }
                progress max=(self.rows.len()) value="0" {}
                p #status role="status" {}
                template { @for row in &self.rows { (row.image.draw()) } }
                div #image {}
                div #choices {}
                div #others {}
                p {
                    input #typed aria-label="Class" placeholder="or type a class" autocomplete="off" autofocus;
                    button #save type="button" { "Save the table" }
                }
                p.muted {
                    "A class's key labels the image. " kbd { "Enter" } " takes the first class that is shown, and "
                    kbd { "Shift" } "+" kbd { "Enter" } " adds a new class as typed, after asking. " kbd { "←" } " " kbd { "→" } " move, and "
                    kbd { "Ctrl" } "+" kbd { "S" } " saves. This browser keeps your work. Label hard images too: \
                    a sample with gaps is no longer random."
                }
                p.muted {
                    "“Fits no class” writes " code { "(no class)" } ", which counts as an error of the model. \
                    “Cannot be judged” writes " code { "?" } ", which counts as answered for its round and is \
                    not scored. The verdict then passes only if it would still pass with each such image an error."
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
