package shuffle

import (
	"cmp"

	"mrfs/internal/format/dialect"
)

// This file is the Mapper's side of columns.go.

// startRows readies the Mapper for the rows of one writer.
func (m *Mapper) startRows() {
	o := m.options
	m.rows = &dialect.Cutter{Rules: o.Rows, End: m.layout.terminator, Dialect: o.givenDialect(), Row: m.addRow}
	m.layout.columns, m.tallies = nil, newTallies(len(m.buffer.memory))
	if o.Table {
		m.rows.Header = func(h dialect.Header) error {
			if err := m.headers.Add(h, m.writer); err != nil {
				return err
			}
			return m.useColumns(h)
		}
	}
}

func (m *Mapper) useColumns(h dialect.Header) (err error) {
	l := m.layout
	if l.columns, err = m.options.findColumns(h, l.warn); err == nil {
		l.order = l.columns.order
	}
	return err
}

func (m *Mapper) addRow(row, written []byte) error {
	l, o := m.layout, &m.options
	if l.columns == nil {
		// A tool that turns CSV into TAB-separated lines writes them for the shuffle, unquoted.
		if d := &m.rows.Dialect; d.Separator == "\t" && o.Rows.Input.Separator != "\t" {
			*d = tabs
		}
		if err := m.useColumns(dialect.Header{Dialect: m.rows.Dialect}); err != nil {
			return err
		}
	}
	m.records++
	if l.columns.picker.IsBlank(row) && l.columns.picker.Dialect != tabs {
		return nil
	}
	if err := l.cutRow(row); err != nil {
		return err
	}
	if l.reduce != "" {
		switch tally, err := m.tallies.find(l); {
		case err != nil:
			return err
		case tally != nil:
			return tally.add(l)
		}
	}
	body := row
	if !o.Table {
		body = written[:len(written)-1]
	}
	if len(body) <= longLine {
		return m.batchRow(body)
	}
	if err := m.storeRows(); err != nil {
		return err
	}
	return m.withRoomFor(len(body), func() error { return cmp.Or(m.batchRow(body), m.storeRows()) })
}

// batchRow takes the row that was cut.
func (m *Mapper) batchRow(body []byte) error {
	l := m.layout
	data, keyLen, err := l.rowRecord(body)
	if err != nil {
		return err
	}
	m.batch = append(m.batch, incoming{data: data, keyLen: keyLen})
	if len(m.batch) < batchSize && len(l.made) < ioSize {
		return nil
	}
	return m.storeRows()
}

// storeRows keeps a failure of its own, which has nothing to do with the last row.
func (m *Mapper) storeRows() error {
	m.err = m.store(m.batch)
	m.batch, m.layout.made = m.batch[:0], m.layout.made[:0]
	return m.err
}

func (m *Mapper) endRows() error {
	if err := m.rows.Close(); err != nil {
		return err
	}
	defer m.startRows()
	if err := m.storeRows(); err != nil {
		return err
	}
	return m.storeTallies()
}
