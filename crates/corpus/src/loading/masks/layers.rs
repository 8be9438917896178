//! From the values of an image's mask files to one class at each place.

use data::masks::{Coding, Segmentation, VOID};
use vision::value_distance;

use super::levels::JPEG_NOISE;

/// How to read the values of one file.
#[derive(Clone, Copy)]
pub(super) struct FileCoding<'a> {
    pub(super) masks: &'a Segmentation,
    pub(super) is_blurred: bool,
    /// The class that its folder or name gives, if each file shows one.
    pub(super) class: Option<&'a String>,
}

impl FileCoding<'_> {
    /// Returns `None` for a value that is unexplained. In a blurred mask, a value between those of
    /// the classes belongs to the nearest.
    pub(super) fn class_of(self) -> impl Fn(u32) -> Option<u16> {
        let Self { masks, is_blurred, class } = self;
        let shown = class.map_or(1, |name| masks.class_named(name).unwrap_or(0));
        move |value| {
            let known = masks.values.get(&value).copied();
            let is_shown = match masks.coding {
                _ if known == Some(VOID) => return known,
                Coding::Classes => {
                    let nearest = || {
                        masks.values.iter().min_by_key(|(drawn, _)| value_distance(**drawn, value))
                    };
                    return known.or_else(|| Some(*is_blurred.then(nearest)??.1));
                }
                Coding::Binary { full } if is_blurred && value_distance(full, 0) >= JPEG_NOISE => {
                    2 * value_distance(value, 0) > value_distance(full, 0)
                }
                Coding::Binary { .. } | Coding::Instances => value != 0,
            };
            Some(if is_shown { shown } else { 0 })
        }
    }
}

/// The files of one image, laid over each other. A smaller region lies over a larger one, as an
/// optic cup does in its disc.
#[derive(Default)]
pub struct Layers<T> {
    pub top: Vec<T>,
    /// At each place, the area of the file whose object lies on top. It is filled for a second file.
    areas: Vec<usize>,
}

impl<T: Copy> Layers<T> {
    pub fn add(&mut self, layer: Vec<T>, is_object: impl Fn(T) -> bool) {
        let area = |layer: &[T]| layer.iter().filter(|&&class| is_object(class)).count();
        if self.top.is_empty() {
            self.top = layer;
            return;
        }
        if self.areas.is_empty() {
            let first = area(&self.top);
            self.areas.extend(
                self.top.iter().map(|&class| if is_object(class) { first } else { usize::MAX }),
            );
        }
        let added = area(&layer);
        for ((top, area), &class) in self.top.iter_mut().zip(&mut self.areas).zip(&layer) {
            if is_object(class) && added <= *area {
                (*top, *area) = (class, added);
            }
        }
    }
}
