//! Finds a model's head from its outputs' names, shapes and values, and from its metadata.
//! The order of the outputs is no evidence.

use readings::{Candidate, Evidence, Guess, Reading, Topic};

use super::layout::Role;
use super::{Array, Declared, DecodingConfig, Head, Layout, Outputs, name_of};

/// The layouts of the first group that has a fitting one are the rivals. One output of a DETR would
/// pass for a table, and a table's prototypes for planes.
const GROUPS: [&[Layout]; 4] = [
    &[Layout::Lists],
    &[Layout::Queries],
    &[Layout::Indices, Layout::Rows, Layout::Yolov8, Layout::Yolov5],
    &[Layout::Pixels, Layout::Planes],
];

struct Search<'a> {
    /// The outputs for some images. There is at least one.
    samples: &'a [Outputs],
    declared: &'a Declared,
    typed: &'a DecodingConfig,
}

impl Head {
    /// Returns `None` if the outputs are those of no known detector or segmenter.
    pub fn guess(
        samples: &[Outputs],
        declared: &Declared,
        typed: &DecodingConfig,
    ) -> Result<Option<(Guess<Self>, Reading)>, String> {
        let search = Search { samples, declared, typed };
        let mut layouts = search.layouts().into_iter();
        let Some((heads, evidence)) = layouts.next() else {
            return typed.head.map_or(Ok(None), |layout| Err(search.misfit(layout)));
        };
        let (head, outputs) = search.choose_outputs(heads)?;
        let candidate = |head: Self, evidence| Candidate {
            answer: format!("it is {}", head.layout.in_words()),
            flag: format!("--head {}", name_of(head.layout, &Layout::NAMED)),
            value: head,
            evidence,
        };
        let others = layouts.map(|(mut heads, evidence)| candidate(heads.swap_remove(0), evidence));
        let question = "How are the model's outputs laid out?";
        Ok(Some((Guess::new(Topic::Values, question, candidate(head, evidence), others), outputs)))
    }
}

impl Search<'_> {
    fn arrays(&self) -> &[Array] {
        &self.samples[0].arrays
    }

    fn arrays_at(&self, places: &[usize]) -> Vec<&Array> {
        places.iter().map(|&place| &self.arrays()[place]).collect()
    }

    /// Returns each layout that fits as its heads, with its evidence. The likeliest comes first.
    fn layouts(&self) -> Vec<(Vec<Head>, Evidence)> {
        let fitting = |&layout: &Layout| Some(self.heads(layout)).filter(|heads| !heads.is_empty());
        if let Some(layout) = self.typed.head {
            return Vec::from_iter(fitting(&layout).map(|heads| (heads, Evidence::Stated)));
        }
        if let Some(heads) = self.declared.layouts.iter().find_map(fitting) {
            return vec![(heads, Evidence::Shown)];
        }
        let plausible = |group: &[Layout]| {
            let heads = group.iter().filter_map(fitting);
            Vec::from_iter(heads.filter(|heads| self.is_plausible(&heads[0])))
        };
        let mut groups = GROUPS.into_iter().map(plausible);
        let mut rivals = groups.find(|rivals| !rivals.is_empty()).unwrap_or_default();
        rivals.sort_by_key(|heads| !self.is_exact(&heads[0]));
        // Probabilities of exactly 0 and 1 look like indices, until an image shows others.
        if rivals.first().is_some_and(|heads| heads[0].layout == Layout::Indices) {
            rivals.truncate(1);
            rivals.extend(plausible(GROUPS[3]));
        }
        let evidence = [Evidence::Usual].into_iter().chain(std::iter::repeat(Evidence::Possible));
        rivals.into_iter().zip(evidence).collect()
    }

    /// Whether a head that nothing states goes with the input's size and with the other outputs.
    fn is_plausible(&self, head: &Head) -> bool {
        let (first, [width, height]) = (&self.arrays()[head.places[0]], self.samples[0].size);
        let has_other_of_rank = |most: usize| {
            let mut others = self.arrays().iter().filter(|other| !std::ptr::eq(*other, first));
            self.typed.outputs.is_empty()
                && others.any(|other| other.shape.len() <= most && !other.is_auxiliary())
        };
        let has_channels_last = matches!(first.shape[..], [a, b, c] if match self.declared.classes {
            Some(named) if (named == a) != (named == c) => named == c,
            _ => [b, a] == [width, height] && c != width,
        });
        match head.layout {
            Layout::Lists | Layout::Queries => true,
            Layout::Indices if first.shape.len() == 2 => {
                first.is_integer || first.shape == [height, width]
            }
            Layout::Indices => !has_other_of_rank(2),
            Layout::Pixels => has_channels_last && !has_other_of_rank(2),
            Layout::Planes => !has_channels_last && !has_other_of_rank(2),
            // A classifier may give its tokens beside its logits.
            _ => !has_other_of_rank(1),
        }
    }

    /// Whether the classes and the key points account for every number in a table.
    fn is_exact(&self, head: &Head) -> bool {
        let classes = head.width.map_or(0, |width| self.declared.classes.unwrap_or(width));
        let spare = head.layout.spare_values(&self.arrays_at(&head.places));
        head.layout == Layout::Indices || spare == Some(classes + self.declared.keypoint_values)
    }

    /// Returns the ways to read the outputs in this layout that their names support best.
    fn heads(&self, layout: Layout) -> Vec<Head> {
        let fit = |places: Vec<usize>| {
            let width = layout.width(&self.arrays_at(&places), self.declared);
            let head = Head { layout, places, width };
            let fits =
                |sample| head.arrays(sample).is_some_and(|all| layout.has_values(&all, width));
            self.samples.iter().all(fits).then_some(head)
        };
        let mut heads: Vec<Head> = self.assignments(layout).into_iter().filter_map(fit).collect();
        let merit = |head: &Head| {
            let roles = layout.roles().iter().copied().chain(layout.mask_role());
            let arrays = self.arrays_at(&head.places);
            let named = roles.zip(&arrays).filter(|(role, array)| role.is_named(array)).count();
            // The logits may have one more for no object, and one more for the background.
            let extra =
                head.width.zip(self.declared.classes).map(|(all, named)| all.abs_diff(named));
            (named, extra.is_some_and(|extra| extra <= 2), arrays.len())
        };
        let best = heads.iter().map(merit).max();
        heads.retain(|head| Some(merit(head)) == best);
        heads
    }

    /// Returns every way to give the layout's roles to outputs of their rank.
    fn assignments(&self, layout: Layout) -> Vec<Vec<usize>> {
        let (arrays, typed) = (self.arrays(), &self.typed.outputs);
        let extended = |assignments: &[Vec<usize>], role: Role| {
            let mut longer = Vec::new();
            for places in assignments {
                let is_free = |(place, array): &(usize, &Array)| {
                    let is_wanted = match typed.is_empty() {
                        true => !array.is_auxiliary() || arrays.len() == 1,
                        false => typed.get(places.len()) == Some(&array.name),
                    };
                    is_wanted && role.admits(array) && !places.contains(place)
                };
                let free = arrays.iter().enumerate().filter(is_free);
                longer.extend(free.map(|(place, _)| [&places[..], &[place]].concat()));
            }
            longer
        };
        let mut all = layout.roles().iter().fold(vec![vec![]], |all, &role| extended(&all, role));
        if let Some(role) = layout.mask_role() {
            let gives_masks = |places: &Vec<usize>| {
                !typed.is_empty()
                    || places.len() == arrays.len()
                    || role.is_named(&arrays[places[places.len() - 1]])
            };
            all.extend(extended(&all, role).into_iter().filter(gives_masks));
        }
        all.retain(|places| typed.is_empty() || places.len() == typed.len());
        all
    }

    /// Fails if only their order tells the outputs apart.
    fn choose_outputs(&self, heads: Vec<Head>) -> Result<(Head, Reading), String> {
        let is_typed = !self.typed.outputs.is_empty();
        let mut candidates = heads.into_iter().map(|head| {
            let arrays = self.arrays_at(&head.places);
            let names = Vec::from_iter(arrays.iter().map(|array| &*array.name));
            Candidate {
                answer: format!("they are in {}", words::list(&names, names.len())),
                flag: format!("--outputs {}", names.join(",")),
                evidence: if is_typed { Evidence::Stated } else { Evidence::Possible },
                value: head,
            }
        });
        let first = candidates.next().expect("a layout that fits has a head");
        let question = "Which of the model's outputs hold its answers?";
        let chosen = Guess::new(Topic::Values, question, first, candidates)
            .resolve_unless(|_, _| Some(format!("several fit among {}", self.listing())));
        chosen.map_err(|ambiguous| ambiguous.to_string())
    }

    fn listing(&self) -> String {
        let shown = self.arrays().iter().map(|array| format!("{} {:?}", array.name, array.shape));
        words::list(shown, 16)
    }

    fn misfit(&self, layout: Layout) -> String {
        format!(
            "its outputs {} are not those of {}; check --head and --outputs",
            self.listing(),
            layout.in_words()
        )
    }
}
