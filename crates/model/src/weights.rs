//! Where pretrained weights are, and whether they are the pinned ones.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::download::Client;
use crate::published::Published;

/// A file that should hold what is published, or only the parts of it that are needed. It is
/// verified when it is read.
pub struct Weights {
    pub(crate) path: PathBuf,
    published: &'static Published,
    is_whole: bool,
}

impl Weights {
    /// Finds them in the user's `place`, or else in the Hugging Face cache. If they are not there,
    /// they are downloaded after `announce`.
    pub fn find(
        published: &'static Published,
        place: Option<&Path>,
        announce: impl Fn(&str),
    ) -> Result<Self, Error> {
        match place {
            Some(place) => Self::at(published, place),
            None => Self::from_hub(published, announce),
        }
    }

    /// The `place` is a folder, or the file itself.
    fn at(published: &'static Published, place: &Path) -> Result<Self, Error> {
        let found =
            [place.into(), place.join(published.saved_as)].into_iter().find(|path| path.is_file());
        let path = found.unwrap_or_else(|| place.join(published.file));
        let weights = Self { path, published, is_whole: true };
        match weights.path.metadata().map_err(|error| weights.fault(error))?.len() {
            bytes if bytes == published.bytes => Ok(weights),
            bytes if bytes == published.needed_bytes() => Ok(Self { is_whole: false, ..weights }),
            _ => Err(weights.mismatch()),
        }
    }

    fn from_hub(published: &'static Published, announce: impl Fn(&str)) -> Result<Self, Error> {
        let Published { repository, revision, file, saved_as, .. } = published;
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let endpoint = endpoint.to_string_lossy();
        let url =
            format!("{}/{repository}/resolve/{revision}/{file}", endpoint.trim_end_matches('/'));
        let fail =
            |cause: &str| Error::Download { published, url: url.clone(), cause: cause.into() };
        let hub = hub_folder(variable, dirs::home_dir())
            .ok_or_else(|| fail("there is no home folder and HF_HOME is not set"))?;
        let model = format!("models--{}", repository.replace('/', "--"));
        let folder = hub.join(model).join("snapshots").join(revision);
        if let Ok(weights) = Self::at(published, &folder) {
            return Ok(weights);
        }
        let switches = ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"];
        if let Some((name, value)) = switches.iter().find_map(|name| Some((name, variable(name)?)))
            && ["1", "on", "yes", "true"].iter().any(|on| value.eq_ignore_ascii_case(on))
        {
            return Err(fail(&format!("{name} is set")));
        }
        let (what, megabytes) = (published.title, published.needed_bytes() / 1_000_000);
        announce(&format!("Downloading {what} ({megabytes} MB, once) from {endpoint}"));
        let client = Client {
            variable: &|name| Some(variable(name)?.to_string_lossy().trim().into()),
            wait: &|status, pause| {
                let seconds = pause.as_secs();
                announce(&format!("The server answered {status}; trying again in {seconds} s"));
                std::thread::sleep(pause);
            },
        };
        let (path, parts) = (folder.join(saved_as), published.parts());
        let saved = client.save(&url, &path, &parts, &|bytes| published.is_pinned([bytes]));
        saved.map_err(|error| fail(&error.to_string()))?;
        Self::at(published, &path)
    }

    /// Returns the published file. The parts that are not needed are zeros, and take no memory.
    pub(crate) fn read(&self) -> Result<Vec<u8>, Error> {
        let parts = self.published.parts().into_iter();
        let parts = Vec::from_iter(parts.map(|part| part.start as usize..part.end as usize));
        let mut bytes = vec![0; self.published.bytes as usize];
        let mut fill = || -> io::Result<()> {
            let mut file = File::open(&self.path)?;
            for part in &parts {
                if self.is_whole {
                    file.seek(SeekFrom::Start(part.start as u64))?;
                }
                file.read_exact(&mut bytes[part.clone()])?;
            }
            Ok(())
        };
        fill().map_err(|error| self.fault(error))?;
        match self.published.is_pinned(parts.into_iter().map(|part| &bytes[part])) {
            true => Ok(bytes),
            false => Err(self.mismatch()),
        }
    }

    pub(crate) fn name(&self) -> &'static str {
        self.published.name
    }

    fn mismatch(&self) -> Error {
        self.fault("its checksum is not that of the expected weights, so replace or delete it")
    }

    pub(crate) fn fault(&self, cause: impl ToString) -> Error {
        let (published, path) = (self.published, self.path.clone());
        Error::Weights { published, path, cause: cause.to_string() }
    }
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The folder that Hugging Face's own clients use, so that one download serves both.
fn hub_folder(
    variable: impl Fn(&str) -> Option<OsString>,
    home: Option<PathBuf>,
) -> Option<PathBuf> {
    let places = [
        ("HF_HUB_CACHE", ""),
        ("HUGGINGFACE_HUB_CACHE", ""),
        ("HF_HOME", "hub"),
        ("XDG_CACHE_HOME", "huggingface/hub"),
    ];
    let stated =
        places.iter().find_map(|(name, rest)| Some(Path::new(&variable(name)?).join(rest)));
    let folder = stated.unwrap_or("~/.cache/huggingface/hub".into());
    let folder = match folder.strip_prefix("~") {
        Ok(rest) => home?.join(rest),
        Err(_) => folder,
    };
    // They expand variables too, which a Dockerfile or an .env file may leave as written.
    let value = |part: &OsStr| variable(part.to_str()?.strip_prefix('$')?.trim_matches(['{', '}']));
    Some(folder.iter().map(|part| value(part).unwrap_or(part.into())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected folders follow `constants.py` of huggingface_hub 2.8.
    #[test]
    fn the_cache_is_where_the_hubs_own_client_has_it() {
        let cases: [(&[(&str, &str)], &str); 7] = [
            (&[], "/me/.cache/huggingface/hub"),
            (&[("XDG_CACHE_HOME", "/x")], "/x/huggingface/hub"),
            (&[("XDG_CACHE_HOME", "/x"), ("HF_HOME", "/h")], "/h/hub"),
            (&[("HF_HOME", "/h"), ("HUGGINGFACE_HUB_CACHE", "/old")], "/old"),
            (&[("HF_HUB_CACHE", "/new"), ("HUGGINGFACE_HUB_CACHE", "/old")], "/new"),
            (&[("HF_HOME", "~/models")], "/me/models/hub"),
            (&[("HF_HUB_CACHE", "${WORK}/$UNSET"), ("WORK", "/w")], "/w/$UNSET"),
        ];
        for (set, expected) in cases {
            let variable = |name: &str| Some(set.iter().find(|(key, _)| *key == name)?.1.into());
            assert_eq!(hub_folder(variable, Some("/me".into())), Some(expected.into()));
        }
    }
}
