//! A certificate for an operator's webhooks, in place of the one that cert-manager would issue.

use crate::Error;

/// A self-signed certificate and its key, in PEM.
pub struct ServingCertificate {
    /// What the operator serves, and the API trusts.
    pub certificate: String,
    /// Its private key.
    pub key: String,
}

impl ServingCertificate {
    /// Makes one for these host names.
    pub fn generate(hosts: Vec<String>) -> Result<Self, Error> {
        let made = rcgen::generate_simple_self_signed(hosts).map_err(|error| Error::Credentials(error.to_string()))?;
        Ok(Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() })
    }
}
