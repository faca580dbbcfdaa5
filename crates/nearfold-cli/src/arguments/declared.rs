//! The flags that come from the engine's declarations of its options, with their help, defaults and checks.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use nearfold::{Error, OptionInfo, OptionKind, OptionValue, Options, SearchOptions};

use crate::failure::{Failure, flag_name};

/// These get no flag here. The command's `--arcsinh`, `--init` and `--sample` take more than the options do, `--seed`
/// is among the flags of every run, `--perplexity` takes a list, and `--counts` has a default of its own.
const NOT_GENERATED: [&str; 6] = ["arcsinh", "counts", "init", "sample", "seed", "perplexities"];

/// Options with a flag for each. Flatten it into a command's arguments.
pub struct Declared<O>(pub O);

fn generated<O: Options>() -> impl Iterator<Item = OptionInfo> {
    O::table().into_iter().filter(|option| !NOT_GENERATED.contains(&option.name))
}

impl<O: Options> Args for Declared<O> {
    fn augment_args(command: Command) -> Command {
        let searches = O::table().iter().any(|option| option.name == "search");
        let search_options = SearchOptions::table();
        command.args(generated::<O>().map(|option| match flag::<O>(&option) {
            flag if searches && search_options.contains(&option) => flag.help_heading("Neighbours"),
            flag => flag,
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<O: Options> FromArgMatches for Declared<O> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = generated::<O>().filter_map(|OptionInfo { name, kind, is_list, .. }| {
            let value = match kind {
                OptionKind::Bool => matches.get_flag(name).then_some(OptionValue::Bool(true))?,
                _ if is_list => OptionValue::List(matches.get_many(name)?.cloned().collect()),
                _ => matches.get_one(name).cloned()?,
            };
            Some((name, value))
        });
        // Checked now, so that a value out of range is refused before a large file is read.
        let checked = O::from_map(given).and_then(|options| options.check().map(|()| Self(options)));
        checked.map_err(|error| {
            clap::Error::raw(ErrorKind::ValueValidation, Failure::from(error).message + "\n")
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

fn flag<O: Options>(option: &OptionInfo) -> Arg {
    let &OptionInfo { name, kind, is_list, .. } = option;
    // clap keeps names for the life of the process.
    let flag = match name {
        "k" | "neighbors" => Arg::new(name).short('k').long("neighbors"),
        _ => Arg::new(name).long(&*name.replace('_', "-").leak()),
    };
    let flag = flag.help(help_of(option));
    let number = move |text: &str| {
        let value = OptionValue::Unparsed(text.into());
        match O::default().set(name, value.clone()) {
            Err(Error::Option { requirement, .. }) => Err(requirement),
            _ => Ok(value),
        }
    };
    let (flag, value_name) = match kind {
        OptionKind::Bool => return flag.action(ArgAction::SetTrue),
        OptionKind::Integer => (flag.value_parser(number), "N"),
        OptionKind::Number => (flag.value_parser(number), "X"),
        OptionKind::Choice(names) => {
            (flag.value_parser(PossibleValuesParser::new(names).map(OptionValue::Unparsed)), "KIND")
        }
    };
    let value_name = option.value_name.unwrap_or(value_name);
    if is_list {
        let several = format!("{value_name}[,{value_name}...]");
        flag.action(ArgAction::Append).value_delimiter(',').value_name(&*several.leak())
    } else {
        flag.value_name(value_name)
    }
}

/// The help and the default of an option, for a flag that the command declares itself.
pub fn help<O: Options>(name: &str) -> String {
    help_of(O::table().iter().find(|option| option.name == name).expect("the option is declared"))
}

fn help_of(option: &OptionInfo) -> String {
    let default = option.default.as_ref().filter(|_| option.kind != OptionKind::Bool);
    let default = default.map(|default| format!(" [default: {default}]")).unwrap_or_default();
    let text = option.help.trim_end_matches('.').to_owned() + &default;
    // Every second piece was in backticks, and so names an option.
    let as_flag = |(at, piece): (usize, &str)| if at % 2 == 1 { flag_name(piece) } else { piece.to_owned() };
    text.split('`').enumerate().map(as_flag).collect()
}
