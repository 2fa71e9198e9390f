//! The server's side of TLS, and the users that client certificates stand for.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/authentication/request/x509`: `Authenticator.AuthenticateRequest`,
//!   `CommonNameUserConversion`

use std::error::Error;
use std::sync::Arc;

use reconcile_sim_apiserver::User;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, RootCertStore, ServerConfig, SignatureScheme};
use tokio_rustls::TlsAcceptor;

use crate::ServingCertificate;

/// Each watch has a connection of its own, and P-384 makes a handshake many times slower.
#[expect(deprecated, reason = "loopback needs no post-quantum key exchange, and ring builds in seconds")]
pub(super) fn provider() -> Arc<rustls::crypto::CryptoProvider> {
    use rustls::crypto::ring::{default_provider, kx_group};
    let kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
    Arc::new(rustls::crypto::CryptoProvider { kx_groups, ..default_provider() })
}

pub(super) struct Tls {
    pub(super) acceptor: TlsAcceptor,
    clients: Option<Arc<dyn ClientCertVerifier>>,
}

/// A client whose certificate was good when it connected.
pub(super) struct Certified {
    pub(super) user: User,
    expiry: i64,
}

impl Certified {
    pub(super) fn has_expired(&self) -> bool {
        UnixTime::now().as_secs().cast_signed() > self.expiry
    }
}

impl Tls {
    /// `client_authorities` is PEM.
    pub(super) fn new(own: &ServingCertificate, client_authorities: Option<&str>) -> Result<Self, Box<dyn Error>> {
        let provider = provider();
        let mut clients = None;
        if let Some(pem) = client_authorities {
            let mut roots = RootCertStore::empty();
            for authority in CertificateDer::pem_slice_iter(pem.as_bytes()) {
                roots.add(authority?)?;
            }
            let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
            clients = Some(verifier.build()?);
        }
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let config = match &clients {
            Some(verifier) => config.with_client_cert_verifier(Arc::new(AnyIssuer(Arc::clone(verifier)))),
            None => config.with_no_client_auth(),
        };
        let chain = CertificateDer::pem_slice_iter(own.certificate.as_bytes()).collect::<Result<_, _>>()?;
        let config = config.with_single_cert(chain, PrivateKeyDer::from_pem_slice(own.key.as_bytes())?)?;
        Ok(Self { acceptor: Arc::new(config).into(), clients })
    }

    /// None for a certificate that is foreign, expired or nameless.
    pub(super) fn certify(&self, chain: &[CertificateDer]) -> Option<Certified> {
        let (own, intermediates) = chain.split_first()?;
        self.clients.as_ref()?.verify_client_cert(own, intermediates, UnixTime::now()).ok()?;
        let (_, certificate) = x509_parser::parse_x509_certificate(own).ok()?;
        let name = certificate.subject().iter_common_name().next()?.as_str().ok()?;
        let groups = certificate.subject().iter_organization().filter_map(|group| group.as_str().ok());
        Some(Certified {
            user: User::authenticated(name, groups),
            expiry: certificate.validity().not_after.timestamp(),
        })
    }
}

/// In the handshake a client only proves that it holds its key, so that a bad certificate gets a 401 like a bad token.
#[derive(Debug)]
struct AnyIssuer(Arc<dyn ClientCertVerifier>);

impl ClientCertVerifier for AnyIssuer {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        self.0.root_hint_subjects()
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.0.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_verify_schemes()
    }
}
