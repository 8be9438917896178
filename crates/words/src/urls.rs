//! Takes passwords and access tokens out of the URLs in a text.

use std::borrow::Cow;

/// A parameter whose name holds one of these signs a URL or grants access to it.
const SECRET_NAMES: [&str; 14] = [
    "sig", "token", "key", "secret", "pass", "pwd", "cred", "auth", "session", "jwt", "hmac",
    "code", "policy", "ticket",
];
/// A URL that was read as a path has lost the second slash after its scheme.
const AFTER_SCHEME: &str = ":/";
/// At the end of a URL, these belong to the sentence or the list around it.
const CLOSING: [char; 10] = ['.', ',', ';', ':', ')', ']', '}', '\'', '`', '\\'];

/// Removes each URL's user, password and secret parameters. The other parameters stay, as they may
/// tell one image from another.
pub fn without_credentials(text: &str) -> Cow<'_, str> {
    without(text, is_secret)
}

/// Removes each URL's user, password and whole query. This is for text that only people read.
pub fn without_queries(text: &str) -> Cow<'_, str> {
    without(text, |_| true)
}

fn is_secret(parameter: &str) -> bool {
    let name = parameter.split_once('=').map_or("", |(name, _)| name).to_lowercase();
    SECRET_NAMES.iter().any(|secret| name.contains(secret))
}

fn ends_word(sign: char) -> bool {
    sign.is_whitespace() || "\"<>".contains(sign)
}

fn without(text: &str, is_dropped: fn(&str) -> bool) -> Cow<'_, str> {
    if !text.contains(AFTER_SCHEME) || !text.contains(['@', '?', '#']) {
        return text.into();
    }
    let cleaned = text.split_inclusive(ends_word).map(|word| {
        let url = word.trim_end_matches(|sign| ends_word(sign) || CLOSING.contains(&sign));
        match url.contains(AFTER_SCHEME) {
            true => without_parameters(&without_users(url), is_dropped) + &word[url.len()..],
            false => word.into(),
        }
    });
    String::from_iter(cleaned).into()
}

/// One word may hold several URLs, as a list or a redirect does.
fn without_users(urls: &str) -> String {
    let mut parts = urls.split_inclusive(AFTER_SCHEME);
    let mut cleaned = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let address = part.strip_prefix('/').unwrap_or(part);
        let authority = address.split(['/', '?', '#']).next().unwrap_or_default();
        cleaned += &part[..part.len() - address.len()];
        cleaned += &address[authority.rfind('@').map_or(0, |at| at + 1)..];
    }
    cleaned
}

/// The fragment stays unless it is a secret too, as it may name a frame of a video.
fn without_parameters(url: &str, is_dropped: fn(&str) -> bool) -> String {
    let (located, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let (address, query) = located.split_once('?').unwrap_or((located, ""));
    let kept = query.split('&').filter(|parameter| !parameter.is_empty() && !is_dropped(parameter));
    let kept = Vec::from_iter(kept).join("&");
    let mark = if kept.is_empty() { "" } else { "?" };
    [address, mark, &kept, if is_secret(fragment) { "" } else { fragment }].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_what_names_the_image_stays() {
        for (text, cleaned) in [
            ("https://bob:p@ss@host/a@2x.png", "https://host/a@2x.png"),
            ("(see https:/bob:pw@host/a.png).", "(see https:/host/a.png)."),
            ("s3://k:s@one/a;ftp://k:s@two/b", "s3://one/a;ftp://two/b"),
            ("\"http://h/i?id=3&X-Amz-Signature=ab\",", "\"http://h/i?id=3\","),
            ("http://h/a.mp4?token=ab#t=2.5", "http://h/a.mp4#t=2.5"),
            ("http://h/a#access_token=ab", "http://h/a"),
            ("file:///me@work/a.png or me@host?", "file:///me@work/a.png or me@host?"),
        ] {
            assert_eq!(without_credentials(text), cleaned);
        }
        assert_eq!(without_queries("At http://u:p@h/i?k=ab, too."), "At http://h/i, too.");
    }
}
