//! The lines of `ls -l`.

use belay_gate::{FileKind, Metadata, Timestamp, system};

use super::item::Item;
use super::print::{Margins, Printer};
use crate::Result;
use crate::files::mode::{kind_letter, mode_letters};
use crate::format::{TimeDialect, Watched, strftime, zoned};

/// Half an average year, in seconds.
const RECENT: i64 = 31_556_952 / 2;

/// A value that is padded to the width of its column.
enum Field {
    Left(Vec<u8>),
    Right(String),
}

/// The widest major and minor device number.
type DeviceWidths = (usize, usize);

impl Printer<'_> {
    pub(super) fn list_long(&self, items: &[Item], unlisted: &[Item], margins: &Margins) -> Result {
        let all = || items.iter().chain(unlisted);
        let digits = |number: u32| number.to_string().len();
        let devices = all().filter_map(|item| device_number(item.metadata()?));
        let devices = devices.fold((0, 0), |(major, minor): DeviceWidths, number| {
            (major.max(digits(number.0)), minor.max(digits(number.1)))
        });
        let rows: Vec<_> = all().map(|item| self.fields(item, devices)).collect();
        let mut widths = [0; 5];
        for row in &rows {
            for (width, field) in widths.iter_mut().zip(row) {
                *width = self.field_width(field).max(*width);
            }
        }
        let now = system::now();
        let mut line = Vec::new();
        for (item, row) in items.iter().zip(&rows) {
            line.clear();
            self.numbers(item, margins, &mut line);
            for (field, &width) in row.iter().zip(&widths) {
                let padding = std::iter::repeat_n(b' ', width - self.field_width(field));
                match field {
                    Field::Left(text) => line.extend(text.iter().copied().chain(padding)),
                    Field::Right(text) => line.extend(padding.chain(text.bytes())),
                }
                line.push(b' ');
            }
            self.time(item.time(), now, &mut line)?;
            line.push(b' ');
            self.name_and_target(item, margins, &mut line);
            self.context.out.line(&line, self.settings.line_end)?;
        }
        Ok(())
    }

    fn field_width(&self, field: &Field) -> usize {
        match field {
            Field::Left(text) => self.settings.quoting.width(text),
            Field::Right(text) => text.len(),
        }
    }

    fn fields(&self, item: &Item, (major_width, minor_width): DeviceWidths) -> Vec<Field> {
        let settings = self.settings;
        let Some(details) = &item.details else {
            let mode = format!("{}?????????", kind_letter(item.kind)).into_bytes();
            let owners = usize::from(settings.shows_owner) + usize::from(settings.shows_group);
            let mut fields = vec![Field::Left(mode), Field::Right("?".into())];
            fields.extend((0..owners).map(|_| Field::Left(b"?".to_vec())));
            fields.push(Field::Right("?".into()));
            return fields;
        };
        let metadata = &details.metadata;
        let mut mode = mode_letters(metadata).into_bytes();
        mode.extend(details.access_mark);
        let mut fields = vec![Field::Left(mode), Field::Right(metadata.links.to_string())];
        let account = |id: u32, name: &dyn Fn() -> Option<std::rc::Rc<[u8]>>| {
            let name = if settings.is_numeric { None } else { name() };
            name.map_or_else(|| Field::Right(id.to_string()), |name| Field::Left(name.to_vec()))
        };
        if settings.shows_owner {
            fields.push(account(metadata.user, &|| self.accounts.user(metadata.user)));
        }
        if settings.shows_group {
            fields.push(account(metadata.group, &|| self.accounts.group(metadata.group)));
        }
        fields.push(Field::Right(match device_number(metadata) {
            Some((major, minor)) => format!("{major:major_width$}, {minor:minor_width$}"),
            None => settings.size_scale.show(metadata.size),
        }));
        fields
    }

    fn time(&self, time: Option<Timestamp>, now: Timestamp, line: &mut Vec<u8>) -> Result {
        let zone = self.zone.get_or_init(|| self.context.time_zone());
        let [old, recent] = &self.settings.time_formats;
        if let Some(time) = time
            && let Some(local) = zoned(time, zone)
        {
            let is_recent = time <= now && time.seconds > now.seconds - RECENT;
            return strftime(
                if is_recent { recent } else { old },
                &local,
                TimeDialect::Coreutils,
                &mut Watched(line, self.context.task()),
            );
        }
        let mut sample = Vec::new();
        if let Some(epoch) = zoned(Timestamp::default(), zone) {
            strftime(
                old,
                &epoch,
                TimeDialect::Coreutils,
                &mut Watched(&mut sample, self.context.task()),
            )?;
        }
        let text = time.map_or("?".to_owned(), |time| time.seconds.to_string());
        line.extend(std::iter::repeat_n(b' ', sample.len().saturating_sub(text.len())));
        line.extend(text.bytes());
        Ok(())
    }

    fn name_and_target(&self, item: &Item, margins: &Margins, line: &mut Vec<u8>) {
        const ARROW: &[u8] = b" -> ";
        let column = line.len();
        let width = self.name(item, margins, column, line);
        match item.details.as_ref().and_then(|details| details.link_text.as_ref()) {
            Some(text) => {
                line.extend_from_slice(ARROW);
                self.link_target(item, text, column + width + ARROW.len(), line);
            }
            None if item.kind == FileKind::Link => {}
            None => line.extend(self.mark(item.kind, item.metadata())),
        }
    }
}

fn device_number(metadata: &Metadata) -> Option<(u32, u32)> {
    matches!(metadata.kind, FileKind::BlockDevice | FileKind::CharacterDevice)
        .then_some(metadata.device_number)
}
