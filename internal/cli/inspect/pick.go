package inspect

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"

	"mrfs/reader"
)

// A picker says whether a search stops at a record, which is the nth of its
// file. If so it returns the record's row, with the place marked.
type picker func(s *scene, n int64, rec *reader.Record) (*row, error)

// numbered picks the nth record.
func numbered(wanted int64) picker {
	return func(s *scene, n int64, rec *reader.Record) (*row, error) {
		if n != wanted {
			return nil, nil
		}
		r, err := s.newRow(rec, unmarked)
		r.into, r.marked = 0, true
		return &r, err
	}
}

// reaching picks the first record that ends after a decoded offset.
func reaching(offset int64) picker {
	return func(s *scene, _ int64, rec *reader.Record) (*row, error) {
		if rec.End <= offset {
			return nil, nil
		}
		r, err := s.newRow(rec, max(offset, rec.Offset))
		return &r, err
	}
}

// matching picks each record whose text, less its terminator, has a match.
func matching(pattern *regexp.Regexp) picker {
	var joined []byte
	return func(s *scene, _ int64, rec *reader.Record) (*row, error) {
		text := rec.Value
		switch {
		case rec.Stream != nil:
			return matchStream(s, rec, pattern)
		case rec.Key != nil && rec.Framed != nil:
			// Only Framed has the separator between the key and the value.
			text = bytes.TrimSuffix(bytes.TrimRight(rec.Framed, "\r\n"), []byte(s.in.Reader.Delimiter))
		case rec.Key != nil:
			joined = append(append(append(joined[:0], rec.Key...), '\t'), rec.Value...)
			text = joined
		}
		found, stored := pattern.Match(text), bytes.HasPrefix(rec.Framed, text)
		// A record such as a JSON value is shown otherwise than it is stored, and the user may have seen either.
		if rec.Framed != nil && !stored && pattern.Match(bytes.TrimRight(rec.Framed, "\r\n")) {
			text, found, stored = bytes.TrimRight(rec.Framed, "\r\n"), true, true
		}
		if !found {
			return nil, nil
		}
		at := int64(pattern.FindIndex(text)[0])
		if stored && at < int64(len(rec.Framed)) {
			r, err := s.newRow(rec, rec.Start+at)
			return &r, err
		}
		r := s.bareRow(rec)
		r.mark(text, at, s.kept)
		return &r, nil
	}
}

// matchStream looks through a record of any length, a line at a time.
func matchStream(s *scene, rec *reader.Record, pattern *regexp.Regexp) (*row, error) {
	const longestLine = 1 << 20
	stream := bufio.NewReaderSize(rec.Stream, int(min(max(rec.End, 4<<10), longestLine)))
	for at := int64(0); ; {
		line, err := stream.ReadSlice('\n')
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if found := pattern.FindIndex(bytes.TrimRight(line, "\r\n")); found != nil && len(line) > 0 {
			r := s.bareRow(rec)
			r.mark(line, int64(found[0]), s.kept)
			r.into, r.skipped = r.into+at, r.skipped+at
			if _, err := stream.Peek(1); err == nil {
				r.clipped = true
			}
			return &r, nil
		}
		if ended {
			return nil, nil
		}
		at += int64(len(line))
	}
}
