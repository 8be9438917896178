//! The only code that touches the network.

mod proxy;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ureq::Body;
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};

const MOST_RETRIES: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(crate) struct Client<'a> {
    /// Reads an environment variable. An empty one counts as not set.
    pub(crate) variable: &'a dyn Fn(&str) -> Option<String>,
    /// Pauses after an answer that is worth another try.
    pub(crate) wait: &'a dyn Fn(StatusCode, Duration),
}

impl Client<'_> {
    /// Saves these `parts` of what `url` holds, one after the other. The file appears only once it is whole and verified.
    pub(crate) fn save(
        &self,
        url: &str,
        path: &Path,
        parts: &[Range<u64>],
        verify: &dyn Fn(&[u8]) -> bool,
    ) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        let unwritable = |error| {
            format!(
                "cannot write to {}: {error} (HF_HUB_CACHE moves that folder)",
                folder.display()
            )
        };
        std::fs::create_dir_all(folder).map_err(unwritable)?;
        let (url, mut bytes) = (url.parse()?, Vec::new());
        for part in parts {
            let response = self.get_patiently(&url, part)?;
            // A server may ignore the range, and send the file from its start.
            let before =
                if response.status() == StatusCode::PARTIAL_CONTENT { 0 } else { part.start };
            let mut body = response.into_body().into_reader();
            io::copy(&mut body.by_ref().take(before), &mut io::sink())?;
            body.take(part.end - part.start).read_to_end(&mut bytes)?;
        }
        if !verify(&bytes) {
            return Err("what arrived has the wrong checksum".into());
        }
        // Created as any file is, as a cache may be shared between users.
        let create = |draft: &Path| std::fs::File::create_new(draft);
        let mut draft = tempfile::Builder::new().make_in(folder, create).map_err(unwritable)?;
        draft.write_all(&bytes).and_then(|()| draft.as_file().sync_data()).map_err(unwritable)?;
        draft.persist(path).map_err(|failure| unwritable(failure.error))?;
        Ok(())
    }

    fn get_patiently(&self, url: &Uri, part: &Range<u64>) -> Result<Response<Body>> {
        let mut token = ["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"].into_iter().find_map(self.variable);
        let (has_token, mut retries) = (token.is_some(), 0);
        loop {
            let response = self.get(url, part, token.as_deref())?;
            let status = response.status();
            match status.as_u16() {
                200..300 => return Ok(response),
                // The weights are public, so an expired token need not stop them.
                401 | 403 if token.is_some() => token = None,
                401 | 403 => {
                    let advice = if has_token { "with and without" } else { "and may need" };
                    return Err(format!("the server answered {status}, {advice} HF_TOKEN").into());
                }
                408 | 429 | 500..600 if retries < MOST_RETRIES => {
                    let pause = retry_after(&response).unwrap_or(Duration::from_secs(1 << retries));
                    if pause > LONGEST_PAUSE {
                        let seconds = pause.as_secs();
                        let cause = format!("the server answered {status} and asks to wait");
                        return Err(format!("{cause} {seconds} seconds").into());
                    }
                    (self.wait)(status, pause);
                    retries += 1;
                }
                _ => return Err(format!("the server answered {status}").into()),
            }
        }
    }

    /// Follows redirects itself, as each address has its own proxy and only the first may see the token.
    fn get(
        &self,
        first: &Uri,
        part: &Range<u64>,
        mut token: Option<&str>,
    ) -> Result<Response<Body>> {
        let mut url = first.clone();
        for _ in 0..=MOST_REDIRECTS {
            token = token.filter(|_| origin(&url) == origin(first));
            let request = agent(proxy::choose(&url, self.variable)?).get(&url);
            let mut request =
                request.header("Range", format!("bytes={}-{}", part.start, part.end - 1));
            if let Some(token) = token {
                request = request.header("Authorization", format!("Bearer {token}"));
            }
            let response = request.call()?;
            match header(&response, "Location").filter(|_| response.status().is_redirection()) {
                Some(location) => url = resolve(&url, location)?,
                None => return Ok(response),
            }
        }
        Err("the server redirects without end".into())
    }
}

fn agent(proxy: Option<ureq::Proxy>) -> ureq::Agent {
    #[allow(
        deprecated,
        reason = "ring is the light build; a public file needs no post-quantum secrecy"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    // The platform's roots include a company's own authority; bundled ones would not.
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy)
        .max_redirects(0)
        .http_status_as_error(false)
        .timeout_resolve(Some(Duration::from_secs(15)))
        .timeout_connect(Some(Duration::from_secs(15)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        .timeout_recv_body(Some(Duration::from_secs(3600)))
        .build()
        .new_agent()
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    Some(response.headers().get(name)?.to_str().ok()?.trim())
}

/// It is a number of seconds, or a date.
fn retry_after(response: &Response<Body>) -> Option<Duration> {
    let text = header(response, "Retry-After")?;
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some((date.as_second() - jiff::Timestamp::now().as_second()).max(0) as u64)
    };
    text.parse().ok().or_else(until_date).map(Duration::from_secs)
}

fn origin(url: &Uri) -> (Option<&str>, Option<String>, u16) {
    let usual_port = if url.scheme_str() == Some("https") { 443 } else { 80 };
    (url.scheme_str(), url.host().map(str::to_lowercase), url.port_u16().unwrap_or(usual_port))
}

/// The address that a redirect from `base` leads to.
fn resolve(base: &Uri, location: &str) -> Result<Uri> {
    let scheme = base.scheme_str().unwrap_or_default();
    let authority = base.authority().map_or("", |authority| authority.as_str());
    let has_scheme = location.split(['/', '?']).next().is_some_and(|start| start.ends_with(':'));
    let address = match location {
        _ if has_scheme => location.into(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{authority}{location}"),
        _ if location.starts_with('?') => {
            format!("{scheme}://{authority}{}{location}", base.path())
        }
        _ => {
            let folder = base.path().rsplit_once('/').map_or("", |(folder, _)| folder);
            format!("{scheme}://{authority}{folder}/{location}")
        }
    };
    Ok(address.parse()?)
}
