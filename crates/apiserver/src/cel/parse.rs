//! Builds an expression's tree, whose height is bounded so that nothing which walks it can overflow the stack.

use std::iter::Peekable;
use std::vec::IntoIter;

use reconcile_sim_tree::Text;

use super::tokens::{Token, tokens};
use super::{Outcome, Program, Val, failed, not_modelled};

const MAX_HEIGHT: usize = 100;

/// The binary operators that do not short-circuit, loosest first.
const PRECEDENCE: [&[&str]; 3] = [&["==", "!=", "<", "<=", ">", ">=", "in"], &["+", "-"], &["*", "/", "%"]];

pub(super) enum Expr {
    Literal(Val),
    Name(Text),
    List(Vec<Entry>),
    Map(Vec<(Expr, Entry)>),
    /// `Type{field: value}`, which only admission policies use.
    Message,
    Select(Box<Expr>, Text, Presence),
    Index(Box<Expr>, Box<Expr>, Presence),
    Call(Option<Box<Expr>>, Text, Vec<Expr>),
    Unary(&'static str, Box<Expr>),
    Binary(&'static str, Box<Expr>, Box<Expr>),
    /// `||` if one true term decides it, and `&&` if a false one does.
    Logic(bool, Vec<Expr>),
    Conditional(Box<[Expr; 3]>),
}

pub(super) type Entry = (Presence, Expr);

/// Whether a question mark allows a value to be absent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    Required,
    Optional,
}

pub(super) fn program(source: &str) -> Outcome<Program> {
    let mut parser = Parser { tokens: tokens(source)?.into_iter().peekable(), depth: 0, uses_old_self: false };
    let (expr, _) = parser.expression()?;
    if parser.tokens.next().is_some() {
        return failed("expected an operator or the end");
    }
    Ok(Program { expr, uses_old_self: parser.uses_old_self })
}

/// An expression and its height.
type Parsed = Outcome<(Expr, usize)>;

fn above(height: usize) -> Outcome<usize> {
    if height < MAX_HEIGHT { Ok(height + 1) } else { not_modelled(format!("more than {MAX_HEIGHT} levels of nesting")) }
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<Token<'a>>>,
    depth: usize,
    uses_old_self: bool,
}

impl Parser<'_> {
    fn eat(&mut self, symbol: &'static str) -> bool {
        self.tokens.next_if_eq(&Token::Symbol(symbol)).is_some()
    }

    fn expect(&mut self, symbol: &'static str) -> Outcome<()> {
        if self.eat(symbol) { Ok(()) } else { failed(format!("expected '{symbol}'")) }
    }

    fn presence(&mut self) -> Presence {
        if self.eat("?") { Presence::Optional } else { Presence::Required }
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed {
        self.depth = above(self.depth)?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn expression(&mut self) -> Parsed {
        self.nested(|parser| {
            let (condition, height) = parser.logic(true)?;
            if !parser.eat("?") {
                return Ok((condition, height));
            }
            let then = parser.logic(true)?;
            parser.expect(":")?;
            let otherwise = parser.expression()?;
            let height = above(height.max(then.1).max(otherwise.1))?;
            Ok((Expr::Conditional(Box::new([condition, then.0, otherwise.0])), height))
        })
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
                return Ok((Expr::Logic(is_or, terms), above(tallest)?));
            }
        }
    }

    fn binary(&mut self, level: usize) -> Parsed {
        let Some(operators) = PRECEDENCE.get(level) else { return self.unary() };
        let (mut left, mut height) = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1)?;
            height = above(height.max(right.1))?;
            left = Expr::Binary(operator, Box::new(left), Box::new(right.0));
        }
        Ok((left, height))
    }

    fn unary(&mut self) -> Parsed {
        let Some(operator) = ["!", "-"].into_iter().find(|operator| self.eat(operator)) else { return self.member() };
        if operator == "-" && self.tokens.next_if_eq(&Token::Integer(i64::MIN.unsigned_abs())).is_some() {
            return Ok((Expr::Literal(Val::Int(i64::MIN)), 0));
        }
        let (operand, height) = self.nested(Self::unary)?;
        Ok((Expr::Unary(operator, Box::new(operand)), above(height)?))
    }

    fn member(&mut self) -> Parsed {
        let (mut expr, mut height) = self.primary()?;
        loop {
            expr = if self.eat(".") {
                let presence = self.presence();
                let Some(Token::Name(name)) = self.tokens.next() else { return failed("expected a name after '.'") };
                if self.eat("(") {
                    Expr::Call(Some(Box::new(expr)), name.into(), self.arguments(&mut height)?)
                } else {
                    Expr::Select(Box::new(expr), name.into(), presence)
                }
            } else if self.eat("[") {
                let (presence, key) = (self.presence(), self.part(&mut height)?);
                self.expect("]")?;
                Expr::Index(Box::new(expr), Box::new(key), presence)
            } else if matches!(expr, Expr::Name(_) | Expr::Select(..)) && self.eat("{") {
                self.entries(&mut height).map(|_| Expr::Message)?
            } else {
                return Ok((expr, height));
            };
            height = above(height)?;
        }
    }

    fn primary(&mut self) -> Parsed {
        let mut height = 0;
        // A leading dot names the root scope, which is the only one.
        self.eat(".");
        let expr = match self.tokens.next() {
            Some(Token::Literal(value)) => Expr::Literal(value),
            Some(Token::Integer(value)) => {
                Expr::Literal(Val::Int(value.try_into().or_else(|_| failed("a number is out of range"))?))
            }
            Some(Token::Name(name)) if self.eat("(") => Expr::Call(None, name.into(), self.arguments(&mut height)?),
            Some(Token::Name(name)) => {
                self.uses_old_self |= name == "oldSelf";
                Expr::Name(name.into())
            }
            Some(Token::Symbol("(")) => return self.expression().and_then(|inner| self.expect(")").map(|()| inner)),
            Some(Token::Symbol("[")) => {
                Expr::List(self.until("]", |parser| Ok((parser.presence(), parser.part(&mut height)?)))?)
            }
            Some(Token::Symbol("{")) => Expr::Map(self.entries(&mut height)?),
            Some(Token::Symbol(symbol)) => return failed(format!("expected a value before '{symbol}'")),
            None => return failed("expected a value at the end"),
        };
        Ok((expr, above(height)?))
    }

    /// An expression among others, the tallest of which `tallest` follows.
    fn part(&mut self, tallest: &mut usize) -> Outcome<Expr> {
        let (expr, height) = self.expression()?;
        *tallest = height.max(*tallest);
        Ok(expr)
    }

    fn arguments(&mut self, tallest: &mut usize) -> Outcome<Vec<Expr>> {
        self.until(")", |parser| parser.part(tallest))
    }

    fn entries(&mut self, tallest: &mut usize) -> Outcome<Vec<(Expr, Entry)>> {
        self.until("}", |parser| {
            let (presence, key) = (parser.presence(), parser.part(tallest)?);
            parser.expect(":")?;
            Ok((key, (presence, parser.part(tallest)?)))
        })
    }

    fn until<T>(&mut self, end: &'static str, mut item: impl FnMut(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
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
