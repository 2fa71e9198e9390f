//! Builds an expression's tree, whose height is bounded so that nothing which walks it can overflow the stack.

use std::iter::Peekable;
use std::vec::IntoIter;

use reconcile_sim_tree::Text;

use super::syntax::{Call, Entry, Expr, Kind, Presence, Program};
use super::tokens::{Token, tokens};
use super::{Outcome, Val, failed, macros, not_modelled};
use crate::names::is_reserved_in_cel;

const MAX_HEIGHT: usize = 100;
const MAX_CODE_POINTS: usize = 100_000;

/// The binary operators that do not short-circuit, loosest first.
const PRECEDENCE: [&[&str]; 3] = [&["==", "!=", "<", "<=", ">", ">=", "in"], &["+", "-"], &["*", "/", "%"]];

pub(super) fn program(source: &str) -> Outcome<Program> {
    if source.chars().count() > MAX_CODE_POINTS {
        return failed(format!("expression code point size exceeds limit {MAX_CODE_POINTS}"));
    }
    let mut parser =
        Parser { tokens: tokens(source)?.into_iter().peekable(), depth: 0, count: 0, uses_old_self: false };
    let (root, _) = parser.expression()?;
    if parser.tokens.next().is_some() {
        return syntax_error("expected an operator or the end");
    }
    Ok(Program { root, count: parser.count, uses_old_self: parser.uses_old_self })
}

/// An expression and its height.
type Parsed = Outcome<(Expr, usize)>;

fn above(height: usize) -> Outcome<usize> {
    if height < MAX_HEIGHT { Ok(height + 1) } else { not_modelled(format!("more than {MAX_HEIGHT} levels of nesting")) }
}

fn syntax_error<T>(why: &str) -> Outcome<T> {
    failed(format!("Syntax error: {why}"))
}

fn operator(name: &str, operands: Vec<Expr>) -> Kind {
    Kind::Call(Call { name: name.into(), is_method: false, operands })
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<Token<'a>>>,
    depth: usize,
    count: usize,
    uses_old_self: bool,
}

impl Parser<'_> {
    fn node(&mut self, kind: Kind) -> Expr {
        self.count += 1;
        Expr { id: self.count - 1, kind }
    }

    /// An expression whose tallest part has this height.
    fn over(&mut self, height: usize, kind: Kind) -> Parsed {
        Ok((self.node(kind), above(height)?))
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.tokens.next_if(|token| matches!(token, Token::Symbol(next) if *next == symbol)).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Outcome<()> {
        if self.eat(symbol) { Ok(()) } else { syntax_error(&format!("expected '{symbol}'")) }
    }

    fn name(&mut self) -> Outcome<Text> {
        if let Some(Token::Name(name)) = self.tokens.next() { Ok(name.into()) } else { syntax_error("expected a name") }
    }

    fn presence(&mut self) -> Presence {
        if self.eat("?") { Presence::Optional } else { Presence::Required }
    }

    fn expression(&mut self) -> Parsed {
        self.depth = above(self.depth)?;
        let parsed = self.conditional();
        self.depth -= 1;
        parsed
    }

    fn conditional(&mut self) -> Parsed {
        let (condition, height) = self.logic(true)?;
        if !self.eat("?") {
            return Ok((condition, height));
        }
        let then = self.logic(true)?;
        self.expect(":")?;
        let otherwise = self.expression()?;
        self.over(height.max(then.1).max(otherwise.1), Kind::Conditional(Box::new([condition, then.0, otherwise.0])))
    }

    fn logic(&mut self, is_or: bool) -> Parsed {
        let (mut terms, mut tallest) = (Vec::new(), 0);
        loop {
            let (term, height) = if is_or { self.logic(false) } else { self.binary(0) }?;
            let has_more = self.eat(if is_or { "||" } else { "&&" });
            if terms.is_empty() && !has_more {
                return Ok((term, height));
            }
            terms.push(term);
            tallest = height.max(tallest);
            if !has_more {
                return self.over(tallest, Kind::Logic(is_or, terms));
            }
        }
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(symbols) = PRECEDENCE.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(symbol) = symbols.iter().find(|symbol| self.eat(symbol)) {
            let right = self.binary(level + 1)?;
            left = self.over(left.1.max(right.1), operator(symbol, vec![left.0, right.0]))?;
        }
        Ok(left)
    }

    /// Two signs cancel, and a minus is part of a number.
    fn unary(&mut self) -> Parsed {
        let Some(symbol) = ["!", "-"].into_iter().find(|symbol| self.eat(symbol)) else { return self.member(None) };
        let mut is_odd = true;
        while self.eat(symbol) {
            is_odd = !is_odd;
        }
        let negative = match self.tokens.peek() {
            Some(Token::Integer(size)) => 0_i64.checked_sub_unsigned(*size).map(Val::Int),
            Some(Token::Literal(Val::Double(size))) => Some(Val::Double(-size)),
            _ => None,
        };
        if let Some(number) = negative.filter(|_| is_odd && symbol == "-") {
            self.tokens.next();
            return self.member(Some(number));
        }
        let (operand, height) = self.member(None)?;
        if is_odd { self.over(height, operator(symbol, vec![operand])) } else { Ok((operand, height)) }
    }

    fn member(&mut self, number: Option<Val>) -> Parsed {
        let (mut expr, mut height) = match number {
            Some(number) => self.over(0, Kind::Literal(number))?,
            None => self.primary()?,
        };
        loop {
            let kind = if self.eat(".") {
                let (presence, name) = (self.presence(), self.name()?);
                if presence == Presence::Required && self.eat("(") {
                    self.call(name, Some(expr), &mut height)?
                } else {
                    Kind::Select(Box::new(expr), name, presence)
                }
            } else if self.eat("[") {
                let (presence, key) = (self.presence(), self.part(&mut height)?);
                self.expect("]")?;
                operator(if presence == Presence::Required { "[]" } else { "[?]" }, vec![expr, key])
            } else if matches!(self.tokens.peek(), Some(Token::Symbol("{")))
                && let Some(name) = expr.qualified_name()
            {
                self.tokens.next();
                Kind::Message(name.into(), self.entries(&mut height, |parser, _| parser.name())?)
            } else {
                return Ok((expr, height));
            };
            (expr, height) = self.over(height, kind)?;
        }
    }

    fn primary(&mut self) -> Parsed {
        let mut height = 0;
        // A leading dot names the root scope, which is the only one.
        self.eat(".");
        let kind = match self.tokens.next() {
            Some(Token::Literal(value)) => Kind::Literal(value),
            Some(Token::Integer(value)) => {
                Kind::Literal(Val::Int(value.try_into().or_else(|_| failed("invalid int literal"))?))
            }
            Some(Token::Name(name)) if is_reserved_in_cel(name) => {
                return failed(format!("reserved identifier: {name}"));
            }
            Some(Token::Name(name)) if self.eat("(") => self.call(name.into(), None, &mut height)?,
            Some(Token::Name(name)) => {
                self.uses_old_self |= name == "oldSelf";
                Kind::Name(name.into())
            }
            Some(Token::Symbol("(")) => return self.expression().and_then(|inner| self.expect(")").map(|()| inner)),
            Some(Token::Symbol("[")) => {
                Kind::List(self.until("]", |parser| Ok((parser.presence(), parser.part(&mut height)?)))?)
            }
            Some(Token::Symbol("{")) => Kind::Map(self.entries(&mut height, Self::part)?),
            Some(Token::Symbol(symbol)) => return syntax_error(&format!("expected a value before '{symbol}'")),
            None => return syntax_error("expected a value at the end"),
        };
        self.over(height, kind)
    }

    /// An expression among others, the tallest of which `tallest` follows.
    fn part(&mut self, tallest: &mut usize) -> Outcome<Expr> {
        let (expr, height) = self.expression()?;
        *tallest = height.max(*tallest);
        Ok(expr)
    }

    fn call(&mut self, name: Text, target: Option<Expr>, tallest: &mut usize) -> Outcome<Kind> {
        let (is_method, mut operands) = (target.is_some(), Vec::from_iter(target));
        let mut has_more = !self.eat(")");
        while has_more {
            operands.push(self.part(tallest)?);
            has_more = self.eat(",") || self.expect(")").map(|()| false)?;
        }
        macros::expand(Call { name, is_method, operands }, |kind| self.node(kind))
    }

    fn entries<K>(
        &mut self,
        tallest: &mut usize,
        key: fn(&mut Self, &mut usize) -> Outcome<K>,
    ) -> Outcome<Vec<(K, Entry)>> {
        self.until("}", |parser| {
            let (presence, key) = (parser.presence(), key(parser, tallest)?);
            parser.expect(":")?;
            Ok((key, (presence, parser.part(tallest)?)))
        })
    }

    fn until<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
            if !self.eat(",") {
                return self.expect(end).map(|()| items);
            }
        }
        Ok(items)
    }
}
