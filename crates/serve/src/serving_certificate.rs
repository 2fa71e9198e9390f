//! A certificate for the server, or for an operator's webhooks in place of the one that cert-manager would issue.

use crate::Error;

/// A certificate and its key, in PEM.
pub struct ServingCertificate {
    /// It may be followed by its issuers.
    pub certificate: String,
    /// Its private key.
    pub key: String,
}

impl ServingCertificate {
    /// Makes a self-signed one for these host names.
    pub fn generate(hosts: Vec<String>) -> Result<Self, Error> {
        let make = || {
            // Signing with rcgen's default, P-384, is many times slower, and a search makes thousands of connections.
            let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let certificate = rcgen::CertificateParams::new(hosts)?.self_signed(&key)?;
            Ok(Self { certificate: certificate.pem(), key: key.serialize_pem() })
        };
        make().map_err(|error: rcgen::Error| Error::Credentials(error.to_string()))
    }
}
