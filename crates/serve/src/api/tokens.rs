//! The bearer tokens that one server accepts.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reconcile_sim_apiserver::User;
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};
use ring::hmac;
use subtle::ConstantTimeEq;

use crate::Caller;

const CALLERS: [Caller; 2] = [Caller::Operator, Caller::Other];

pub(super) struct Tokens {
    /// Each caller's own token, and the key of the ServiceAccount tokens that it asks for.
    secrets: [(String, hmac::Key); 2],
    listed: Vec<(String, User)>,
}

impl Tokens {
    pub(super) fn generate(listed: Vec<(String, User)>) -> Self {
        let random = || {
            let mut secret = [0; 32];
            getrandom::fill(&mut secret).expect("the system gives random bytes");
            secret
        };
        let secrets = CALLERS.map(|_| (URL_SAFE_NO_PAD.encode(random()), hmac::Key::new(hmac::HMAC_SHA256, &random())));
        Self { secrets, listed }
    }

    pub(super) fn of(&self, caller: Caller) -> &str {
        &self.secrets[usize::from(caller == Caller::Other)].0
    }

    fn key(&self, caller: Caller) -> &hmac::Key {
        &self.secrets[usize::from(caller == Caller::Other)].1
    }

    pub(super) fn holder(&self, token: &str) -> Option<Caller> {
        CALLERS.into_iter().find(|caller| is_same(token, self.of(*caller)))
    }

    pub(super) fn listed(&self, token: &str) -> Option<&User> {
        self.listed.iter().find(|(listed, _)| is_same(token, listed)).map(|(_, user)| user)
    }

    /// A JSON web token that only this server can check.
    pub(super) fn sign(&self, caller: Caller, claims: &Value) -> String {
        let signed = [r#"{"alg":"HS256"}"#, &claims.to_string()].map(|part| URL_SAFE_NO_PAD.encode(part)).join(".");
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(hmac::sign(self.key(caller), signed.as_bytes())))
    }

    /// Who asked for a token that was signed here, and its claims.
    pub(super) fn verify(&self, token: &str) -> Option<(Caller, Value)> {
        let (signed, signature) = token.rsplit_once('.')?;
        let signature = URL_SAFE_NO_PAD.decode(signature).ok()?;
        let caller =
            CALLERS.into_iter().find(|it| hmac::verify(self.key(*it), signed.as_bytes(), &signature).is_ok())?;
        let claims = String::from_utf8(URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()?;
        Some((caller, json::parse(&claims, Repeats::Replace).ok()?.value))
    }
}

fn is_same(token: &str, secret: &str) -> bool {
    token.as_bytes().ct_eq(secret.as_bytes()).into()
}
