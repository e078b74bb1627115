//! Which proxy a request goes through, by the rules in curl's manual.

use std::net::IpAddr;

use ureq::http::Uri;

/// `variable` gives the value of a variable of the environment.
pub fn proxy_for(url: &Uri, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let first_of = |names: &[&str]| names.iter().find_map(|name| variable(name).filter(|value| !value.is_empty()));
    let host = url.host()?.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase();
    let exceptions = first_of(&["no_proxy", "NO_PROXY"]).unwrap_or_default().to_lowercase();
    if exceptions == "*" || exceptions.split([',', ' ']).any(|exception| covers(exception, &host)) {
        return None;
    }
    // A web server sets `HTTP_PROXY` from a request's header, so that spelling does not count.
    let own: &[&str] =
        if url.scheme_str() == Some("https") { &["https_proxy", "HTTPS_PROXY"] } else { &["http_proxy"] };
    first_of(own).or_else(|| first_of(&["all_proxy", "ALL_PROXY"]))
}

/// An exception is a domain with all names below it, an address, or a network such as `10.0.0.0/8`.
fn covers(exception: &str, host: &str) -> bool {
    let Ok(address) = host.parse::<IpAddr>() else {
        let domain = exception.trim_matches('.');
        return !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")));
    };
    let (network, length) = exception.split_once('/').unwrap_or((exception, "128"));
    let differences = match (address, network.parse()) {
        (IpAddr::V4(ours), Ok(IpAddr::V4(theirs))) => u128::from(ours.to_bits() ^ theirs.to_bits()) << 96,
        (IpAddr::V6(ours), Ok(IpAddr::V6(theirs))) => ours.to_bits() ^ theirs.to_bits(),
        _ => return false,
    };
    length.parse().is_ok_and(|length| differences.leading_zeros() >= length)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_scheme_has_its_variable_and_exceptions_count() {
        for (url, environment, expected) in [
            ("http://a.example", "https_proxy=s HTTP_PROXY=h", None),
            ("http://a.example", "http_proxy=h all_proxy=a", Some("h")),
            ("https://a.example", "http_proxy=h ALL_PROXY=a", Some("a")),
            ("https://a.example", "HTTPS_PROXY=s no_proxy=other,example", None),
            ("https://anexample", "HTTPS_PROXY=s no_proxy=example", Some("s")),
            ("http://10.1.2.3:80", "http_proxy=h NO_PROXY=10.0.0.0/8", None),
            ("http://10.1.2.3", "http_proxy=h no_proxy=10.1.2.4,2.3", Some("h")),
            ("http://[::1]", "http_proxy=h no_proxy=::1", None),
            ("http://a", "http_proxy=h no_proxy=*", None),
        ] {
            let variable = |name: &str| {
                environment.split(' ').find_map(|item| Some(item.strip_prefix(name)?.strip_prefix('=')?.into()))
            };
            assert_eq!(super::proxy_for(&url.parse().unwrap(), variable).as_deref(), expected, "{url} {environment}");
        }
    }
}
