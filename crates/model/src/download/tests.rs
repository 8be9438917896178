//! Downloads from servers and proxies on the loopback address.

use std::cell::RefCell;
use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;

use super::*;

struct Server {
    address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

fn read_head(stream: &mut TcpStream) -> String {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") && stream.read_exact(&mut byte).is_ok() {
        head.extend(byte);
    }
    String::from_utf8_lossy(&head).to_lowercase()
}

fn socks_handshake(stream: &mut TcpStream) {
    for (length, reply) in [(3, &[5, 0][..]), (10, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])] {
        stream.read_exact(&mut vec![0; length]).unwrap();
        stream.write_all(reply).unwrap();
    }
}

fn connect_handshake(stream: &mut TcpStream) {
    assert!(read_head(stream).starts_with("connect 127.0.0.1:"));
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
}

impl Server {
    fn new(responses: &[String]) -> Self {
        Self::after(|_| (), responses)
    }

    /// It gives the responses in turn, and then repeats the last. As a proxy it answers by itself.
    fn after(handshake: fn(&mut TcpStream), responses: &[String]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, responses) = (listener.local_addr().unwrap().to_string(), responses.to_vec());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&requests);
        std::thread::spawn(move || {
            for (number, mut stream) in listener.incoming().flatten().enumerate() {
                handshake(&mut stream);
                let head = read_head(&mut stream);
                seen.lock().unwrap().push(head);
                stream.write_all(responses[number.min(responses.len() - 1)].as_bytes()).ok();
            }
        });
        Self { address, requests }
    }

    /// For each request, whether it bore the token.
    fn tokens(&self) -> Vec<bool> {
        let requests = self.requests.lock().unwrap();
        requests.iter().map(|head| head.contains("authorization: bearer secret")).collect()
    }

    /// What is kept or why nothing is, and the seconds of each pause.
    fn fetch(&self, variables: &[(&str, &str)]) -> (String, Vec<u64>) {
        self.fetch_parts(std::slice::from_ref(&(0..5)), variables)
    }

    fn fetch_parts(&self, parts: &[Range<u64>], variables: &[(&str, &str)]) -> (String, Vec<u64>) {
        let pauses = RefCell::new(Vec::new());
        let client = Client {
            variable: &|name| Some(variables.iter().find(|(key, _)| *key == name)?.1.into()),
            wait: &|_, pause| pauses.borrow_mut().push(pause.as_secs()),
        };
        let folder = tempfile::tempdir().unwrap();
        let (path, usual) = (folder.path().join("weights"), folder.path().join("usual"));
        let url = format!("http://{}/model/weights", self.address);
        let saved = client.save(&url, &path, parts, &|bytes| bytes == b"right");
        assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(saved.is_ok()));
        if let Err(error) = saved {
            return (error.to_string(), pauses.take());
        }
        std::fs::write(&usual, "").unwrap();
        assert_eq!(path.metadata().unwrap().permissions(), usual.metadata().unwrap().permissions());
        (std::fs::read_to_string(&path).unwrap(), pauses.take())
    }
}

fn body(declared: usize, body: &str) -> String {
    format!("HTTP/1.1 200 OK\r\nContent-Length: {declared}\r\n\r\n{body}")
}

fn right() -> String {
    body(5, "right")
}

fn status(code: u16, header: &str) -> String {
    let header = if header.is_empty() { "Server: test" } else { header };
    format!("HTTP/1.1 {code} Status\r\n{header}\r\nContent-Length: 0\r\n\r\n")
}

#[test]
fn only_a_whole_and_verified_download_is_kept() {
    assert_eq!(Server::new(&[right()]).fetch(&[]).0, "right");
    for response in [body(5, "wrong"), body(5, "rig"), status(404, "")] {
        let (outcome, pauses) = Server::new(&[response]).fetch(&[]);
        assert!(outcome != "right" && pauses.is_empty());
    }
}

#[test]
fn parts_are_asked_for_and_cut_out_if_the_server_sends_the_whole() {
    let part = |text: &str| body(text.len(), text).replace("200 OK", "206 Partial Content");
    let [obliging, ignoring] =
        [&[part("ri"), part("ght")][..], &[body(9, "ri---ght!")]].map(Server::new);
    for server in [&obliging, &ignoring] {
        assert_eq!(server.fetch_parts(&[0..2, 5..8], &[]).0, "right");
    }
    assert!(obliging.requests.lock().unwrap()[1].contains("range: bytes=5-7\r\n"));
}

#[test]
fn a_busy_server_is_tried_again_within_bounds() {
    let past = "Retry-After: Wed, 21 Oct 2015 07:28:00 GMT";
    let busy = [status(408, ""), status(429, "Retry-After: 7"), status(503, past), status(502, "")];
    let recovering = Server::new(&[&busy[..], &[right()]].concat());
    assert_eq!(recovering.fetch(&[]), ("right".into(), vec![1, 7, 0, 8]));
    let (cause, pauses) = Server::new(&[status(500, "")]).fetch(&[]);
    assert!(cause.contains("500") && pauses == [1, 2, 4, 8]);
    let (cause, pauses) = Server::new(&[status(429, "Retry-After: 3600"), right()]).fetch(&[]);
    assert!(cause.contains("3600 seconds") && pauses.is_empty());
}

#[test]
fn the_token_goes_to_the_endpoint_only() {
    let token = [("HF_TOKEN", "secret")];
    let store = Server::new(&[right()]);
    let away = status(302, &format!("Location: http://{}/blob", store.address));
    let endpoint =
        Server::new(&[status(307, "Location: /moved"), status(301, "Location: on"), away]);
    assert_eq!(endpoint.fetch(&token).0, "right");
    assert_eq!((endpoint.tokens(), store.tokens()), (vec![true; 3], vec![false]));

    let refusing = Server::new(&[status(401, ""), right()]);
    assert_eq!((refusing.fetch(&token).0, refusing.tokens()), ("right".into(), vec![true, false]));
    assert!(Server::new(&[status(302, "Location: /again")]).fetch(&[]).0.contains("redirects"));
}

#[test]
fn a_configured_proxy_is_never_bypassed() {
    let endpoint = Server::new(&[right()]);
    let socks = Server::after(socks_handshake, &[right()]);
    let http = Server::after(connect_handshake, &[right()]);
    let [socks_url, http_url] = [("socks5h", &socks), ("http", &http)]
        .map(|(scheme, proxy)| format!("{scheme}://{}", proxy.address));
    for name in ["all_proxy", "ALL_PROXY", "HTTPS_PROXY"] {
        assert_eq!(endpoint.fetch(&[(name, &socks_url), ("no_proxy", "other")]).0, "right");
    }
    assert_eq!(endpoint.fetch(&[("all_proxy", &socks_url), ("http_proxy", &http_url)]).0, "right");
    assert_eq!([&socks, &http].map(|proxy| proxy.tokens().len()), [3, 1]);

    let unknown = format!("gopher://me:password@{}", http.address);
    let (cause, _) = endpoint.fetch(&[("all_proxy", &unknown)]);
    assert!(cause.contains("all_proxy") && !cause.contains("password"));
    let broken = Server::after(|stream| drop(stream.write_all(&[5, 255])), &[right()]);
    assert_ne!(
        endpoint.fetch(&[("all_proxy", &format!("socks5://{}", broken.address))]).0,
        "right"
    );
    assert!(endpoint.tokens().is_empty());

    let exempt = [("all_proxy", &*socks_url), ("NO_PROXY", "other, 127.0.0.1")];
    assert_eq!((endpoint.fetch(&exempt).0, endpoint.tokens().len()), ("right".into(), 1));
}
