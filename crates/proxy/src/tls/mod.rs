//! The two sides of opened TLS: an authority to answer programs with, and a check of real servers.
//!
//! The authority's key never leaves memory, and nothing is made before it is first needed.

mod verifier;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock};

use belay_policy::Host;
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::{PrivatePkcs8KeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, ServerConfig, ServerConnection};

use verifier::{Verifier, provider};

/// HTTP/1.1's name in a TLS handshake. It is the only protocol that the proxy can read.
pub const HTTP_1: &[u8] = b"http/1.1";
/// A binding for a whole domain could otherwise fill memory with certificates.
const MOST_CERTIFICATES: usize = 256;

/// Opens TLS for one session.
pub struct Opener {
    trusted: Box<dyn Fn() -> Vec<u8> + Send + Sync>,
    authority: OnceLock<Result<CertifiedIssuer<'static, KeyPair>, rcgen::Error>>,
    as_server: Mutex<HashMap<String, Arc<ServerConfig>>>,
    as_client: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Opener {
    /// `trusted` gives, in PEM, the certificates that a real server is verified against.
    pub fn new(trusted: impl Fn() -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self {
            trusted: Box::new(trusted),
            authority: OnceLock::new(),
            as_server: Mutex::default(),
            as_client: OnceLock::new(),
        }
    }

    /// The certificate that programs must trust, in PEM.
    pub fn certificate(&self) -> io::Result<String> {
        Ok(self.authority()?.pem())
    }

    fn authority(&self) -> io::Result<&CertifiedIssuer<'static, KeyPair>> {
        let made = self.authority.get_or_init(|| {
            let mut about = CertificateParams::default();
            about.distinguished_name.push(DnType::CommonName, "belay for one session");
            about.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
            about.key_usages = vec![KeyUsagePurpose::KeyCertSign];
            CertifiedIssuer::self_signed(about, KeyPair::generate()?)
        });
        made.as_ref().map_err(|error| io::Error::other(error.to_string()))
    }

    /// A session in which the proxy stands in for `host`.
    pub(crate) fn answer_as(&self, host: &Host) -> io::Result<ServerConnection> {
        let (name, mut made) = (host.to_string(), self.as_server.lock());
        if made.len() >= MOST_CERTIFICATES {
            made.clear();
        }
        let config = match made.get(&name) {
            Some(config) => Arc::clone(config),
            None => self.issue(&name).map_err(io::Error::other)?.into(),
        };
        made.insert(name, Arc::clone(&config));
        ServerConnection::new(config).map_err(io::Error::other)
    }

    fn issue(&self, name: &str) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        let (mut about, key) = (CertificateParams::new([name.into()])?, KeyPair::generate()?);
        about.distinguished_name.push(DnType::CommonName, "opened by belay");
        // Python 3.13 and later refuse a certificate without this.
        about.use_authority_key_identifier_extension = true;
        about.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let chain = vec![about.signed_by(&key, self.authority()?)?.into()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        config.alpn_protocols = vec![HTTP_1.into(), b"http/1.0".into()];
        Ok(config)
    }

    /// A session whose handshake fails unless the server is `host`.
    pub(crate) fn call(&self, host: &Host) -> io::Result<ClientConnection> {
        let config = self.as_client.get_or_init(|| {
            let verifier = Arc::new(Verifier::new(&(self.trusted)())?);
            let builder = ClientConfig::builder_with_provider(provider())
                .with_safe_default_protocol_versions()?
                .dangerous();
            let mut config =
                builder.with_custom_certificate_verifier(verifier).with_no_client_auth();
            config.alpn_protocols = vec![HTTP_1.into()];
            Ok(config.into())
        });
        let name = ServerName::try_from(host.to_string()).map_err(io::Error::other)?;
        let session = config.clone().and_then(|config| ClientConnection::new(config, name));
        session.map_err(io::Error::other)
    }
}
