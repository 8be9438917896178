//! Boxes and masks on a gallery's pictures, each in the colour of its class.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use words::printable;

use crate::{Gallery, MarkShape, Tile};

/// Turning by the golden angle keeps any number of hues apart.
const HUE_STEP: f32 = 137.5;
const FIRST_HUE: f32 = 330.0;

/// The colour of each class that is drawn in a gallery.
pub(super) struct Palette<'a>(BTreeMap<&'a str, String>);

impl<'a> Palette<'a> {
    pub(super) fn of(gallery: &'a Gallery) -> Self {
        let marks = gallery.rows.iter().flat_map(|(_, tiles)| tiles).flat_map(|tile| &tile.marks);
        let classes = BTreeSet::from_iter(marks.map(|mark| &*mark.class));
        let colour = |place| format!("hsl({:.0} 100% 50%)", FIRST_HUE + HUE_STEP * place as f32);
        Self(classes.into_iter().zip((0..).map(colour)).collect())
    }

    /// Draws a tile's marks over its picture, and names their classes below it.
    pub(super) fn draw(&self, tile: &Tile) -> Markup {
        let style = |class: &str| format!("--mark:{}", self.0[class]);
        html! {
            @if tile.jpeg.is_some() && !tile.marks.is_empty() {
                (overlay(tile, html! { @for mark in &tile.marks {
                    @match &mark.shape {
                        MarkShape::Box(edges) => path.mark style=(style(&mark.class)) d=(rectangle(tile, edges)) {},
                        MarkShape::Mask(parts) => path.mask style=(style(&mark.class))
                            d=(String::from_iter(parts.iter().map(|edges| rectangle(tile, edges)))) {},
                    }
                } }))
                span.classes { @for class in BTreeSet::from_iter(tile.marks.iter().map(|mark| &mark.class)) {
                    b style=(style(class)) { (printable(class)) } " "
                } }
            }
        }
    }
}

/// Lays these `shapes` over a tile's picture.
pub(super) fn overlay(tile: &Tile, shapes: Markup) -> Markup {
    html! { svg.outlines viewBox={ "0 0 " (100.0 * tile.aspect as f32) " 100" } aria-hidden="true" { (shapes) } }
}

/// Returns the path of a rectangle, in the units of its tile's overlay.
pub(super) fn rectangle(tile: &Tile, &[left, top, right, bottom]: &[f32; 4]) -> String {
    let width = 100.0 * tile.aspect as f32;
    let (left, right) = (width * left, width * right);
    format!("M{left:.1} {:.1}H{right:.1}V{:.1}H{left:.1}Z", 100.0 * top, 100.0 * bottom)
}
