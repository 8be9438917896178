//! Takes passwords and access tokens out of the URLs in a text.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_64;

/// A parameter whose name holds one of these may sign a URL or grant access to it.
const TOKEN_NAMES: [&str; 12] = [
    "sig", "token", "key", "secret", "cred", "auth", "session", "jwt", "hmac", "code", "policy",
    "ticket",
];
/// These are secrets too, and weak enough to be guessed from a digest.
const PASSWORD_NAMES: [&str; 2] = ["pass", "pwd"];
/// A URL that was read as a path has lost the second slash after its scheme.
const AFTER_SCHEME: &str = ":/";
/// At the end of a URL, these belong to the sentence or the list around it.
const CLOSING: [char; 10] = ['.', ',', ';', ':', ')', ']', '}', '\'', '`', '\\'];

/// Removes each URL's user, password and secret parameters. URLs that named different images still
/// differ afterwards: the other parameters stay, and a digest stands for those that were removed.
pub fn without_credentials(text: &str) -> Cow<'_, str> {
    rewritten(text, |query| {
        let parameters = query.split('&').filter(|parameter| !is_named(parameter, &PASSWORD_NAMES));
        let (tokens, mut kept): (Vec<&str>, Vec<&str>) =
            parameters.partition(|parameter| is_named(parameter, &TOKEN_NAMES));
        let digest = format!("withheld={:012x}", xxh3_64(tokens.concat().as_bytes()) >> 16);
        kept.extend((!tokens.is_empty()).then_some(&*digest));
        kept.join("&")
    })
}

/// Removes each URL's user, password and whole query. This is for text that only people read.
pub fn without_queries(text: &str) -> Cow<'_, str> {
    rewritten(text, |_| String::new())
}

fn is_named(parameter: &str, names: &[&str]) -> bool {
    let name = parameter.split_once('=').map_or("", |(name, _)| name).to_lowercase();
    names.iter().any(|part| name.contains(part))
}

fn ends_word(sign: char) -> bool {
    sign.is_whitespace() || "\"<>".contains(sign)
}

fn rewritten(text: &str, new_query: fn(&str) -> String) -> Cow<'_, str> {
    if !text.bytes().any(|sign| b"@?#".contains(&sign)) || !text.contains(AFTER_SCHEME) {
        return text.into();
    }
    let cleaned = text.split_inclusive(ends_word).map(|word| {
        let url = word.trim_end_matches(|sign| ends_word(sign) || CLOSING.contains(&sign));
        match url.contains(AFTER_SCHEME) {
            true => with_new_query(&without_users(url), new_query) + &word[url.len()..],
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
fn with_new_query(url: &str, new_query: fn(&str) -> String) -> String {
    let (located, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
    let (address, query) = located.split_once('?').unwrap_or((located, ""));
    let (query, is_secret) = (new_query(query), is_named(fragment, &TOKEN_NAMES));
    let mark = if query.is_empty() { "" } else { "?" };
    [address, mark, &query, if is_secret { "" } else { fragment }].concat()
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
            ("\"http://h/i?id=3&password=ab\",", "\"http://h/i?id=3\","),
            ("http://h/a.mp4?pwd=ab#t=2.5", "http://h/a.mp4#t=2.5"),
            ("http://h/a#access_token=ab", "http://h/a"),
            ("file:///me@work/a.png or me@host?", "file:///me@work/a.png or me@host?"),
        ] {
            assert_eq!(without_credentials(text), cleaned);
        }
        assert_eq!(without_queries("At http://u:p@h/i?k=ab, too."), "At http://h/i, too.");
    }

    #[test]
    fn urls_that_differ_only_by_a_token_stay_apart() {
        let [first, second] =
            ["http://h/get?key=A1", "http://h/get?key=B2"].map(without_credentials);
        assert!(first != second && !first.contains("A1"));
        assert_eq!(without_credentials(&first), first);
    }
}
