//! Rows of embedded images.

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{Markup, html};
use words::printable;

use super::marks::{Palette, overlay, rectangle};
use crate::{Gallery, Tile};

pub(super) fn draw(gallery: &Gallery) -> Markup {
    let palette = Palette::of(gallery);
    html! {
        div.rows { @for (title, tiles) in gallery.rows.iter().filter(|row| !row.1.is_empty()) {
            div {
                @if !title.is_empty() { h4 { (printable(title)) } }
                ul.gallery { @for entry in tiles { li { (picture(entry)) (palette.draw(entry)) (caption(entry)) } } }
            }
        } }
    }
}

/// Pictures without their captions.
pub(super) fn strip<'a>(tiles: impl Iterator<Item = &'a Tile>) -> Markup {
    html! { ul.gallery.strip { @for tile in tiles.filter(|tile| tile.jpeg.is_some()) { li { (picture(tile)) } } } }
}

fn picture(tile: &Tile) -> Markup {
    html! {
        @if let Some(jpeg) = &tile.jpeg {
            @let name = if tile.path.is_empty() { &tile.caption } else { &tile.path };
            img src={ "data:image/jpeg;base64," (BASE64_STANDARD.encode(jpeg)) } alt=(printable(name));
            @if !(tile.outlines.is_empty() && tile.predicted.is_empty()) { (outlines(tile)) }
        }
    }
}

pub(super) fn tile(tile: &Tile) -> Markup {
    html! { (picture(tile)) (caption(tile)) }
}

fn caption(tile: &Tile) -> Markup {
    html! {
        @if !tile.caption.is_empty() { span { (printable(&tile.caption)) } }
        small { @for part in tile.path.split_inclusive('/') { (printable(part)) wbr; } }
    }
}

fn outlines(tile: &Tile) -> Markup {
    let shapes = html! {
        @for edges in &tile.outlines { path d=(rectangle(tile, edges)) {} }
        @for edges in &tile.predicted { path.predicted d=(rectangle(tile, edges)) {} }
    };
    overlay(tile, shapes)
}
