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
        let made = rcgen::generate_simple_self_signed(hosts).map_err(|error| Error::Credentials(error.to_string()))?;
        Ok(Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() })
    }
}
