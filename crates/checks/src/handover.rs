//! What checks hand over to the commands that act on their results.

use stats::Estimate;

/// The smallest effect that a check of `compare` rules out where it found nothing, in words.
pub struct RuledOut(pub String);

/// The check has no answer, and DINOv2's features might give one.
pub struct WeakFeatures;

/// The lines of a `--map` file that join the classes that look like synonyms.
pub struct SynonymLines(pub String);

/// How each class is photographed, with the largest class first.
pub struct Captures(pub Vec<ClassCapture>);

pub struct ClassCapture {
    pub class: String,
    pub habits: Vec<Habit>,
    /// The share of its images or boxes that keep to each habit that could be measured.
    pub shares: Vec<(Habit, Estimate)>,
}

/// A respect in which a class is photographed in one way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Habit {
    Position,
    Size,
    Appearance,
    Facing,
}

impl Habit {
    pub const ALL: [Self; 4] = [Self::Position, Self::Size, Self::Appearance, Self::Facing];

    /// Returns the id of its finding.
    pub fn id(self) -> &'static str {
        match self {
            Self::Position => "position",
            Self::Size => "size",
            Self::Appearance => "look",
            Self::Facing => "facing",
        }
    }
}

impl ClassCapture {
    pub fn share(&self, habit: Habit) -> Option<Estimate> {
        self.shares.iter().find_map(|&(measured, share)| (measured == habit).then_some(share))
    }
}

/// A weak slice is known only by its pictures, so `--describe` may have words for it.
pub struct UnnamedSlice;
