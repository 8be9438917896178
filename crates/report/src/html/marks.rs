//! Boxes and masks on a gallery's pictures, each in the colour of its class.

use std::collections::BTreeSet;

use maud::{Markup, html};
use words::printable;

use crate::{Gallery, MarkShape, Tile};

/// Turning by the golden angle keeps each hue far from those before it.
const HUE_STEP: f32 = 137.5;
const FIRST_HUE: f32 = 330.0;
/// More hues than this cannot be told apart, so each picture then deals them anew.
const MOST_HUES: usize = 13;

/// The classes that are drawn in a gallery.
pub(super) struct Palette<'a>(BTreeSet<&'a str>);

fn classes_of(tile: &Tile) -> BTreeSet<&str> {
    tile.marks.iter().map(|mark| &*mark.class).collect()
}

impl<'a> Palette<'a> {
    pub(super) fn of(gallery: &'a Gallery) -> Self {
        Self(gallery.rows.iter().flat_map(|(_, tiles)| tiles).flat_map(classes_of).collect())
    }

    /// Draws a tile's marks over its picture, and names their classes below it.
    pub(super) fn draw(&self, tile: &Tile) -> Markup {
        let drawn = classes_of(tile);
        let coloured = if self.0.len() <= MOST_HUES { &self.0 } else { &drawn };
        let style = |class: &str| {
            let place = coloured.iter().take_while(|&&earlier| earlier < class).count();
            format!("--mark:hsl({:.0} 100% 50%)", FIRST_HUE + HUE_STEP * place as f32)
        };
        html! {
            @if tile.jpeg.is_some() && !tile.marks.is_empty() {
                (overlay(tile, html! { @for mark in &tile.marks {
                    @match &mark.shape {
                        MarkShape::Box(edges) => path.mark style=(style(&mark.class)) d=(rectangle(tile, edges)) {},
                        MarkShape::Mask(parts) => path.mask style=(style(&mark.class))
                            d=(String::from_iter(parts.iter().map(|edges| rectangle(tile, edges)))) {},
                    }
                } }))
                span.classes { @for class in &drawn {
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
