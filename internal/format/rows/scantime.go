package rows

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

var (
	errNotADate      = errors.New("it is not a date such as 2024-05-31")
	errNotAClock     = errors.New("it is not a time such as 23:59:00")
	errNotATimestamp = errors.New("it is not a timestamp such as 2024-05-31T23:59:00Z")
	errNoZone        = errors.New("it has no Z or offset; for times without a zone, use the type local-timestamp")
	errNanoRange     = fmt.Errorf("%w: nanoseconds reach from 1677 to 2262, so spell out the type without (ns)", errRange)
	errHasZone       = errors.New("it has a zone, which would be lost; use the type timestamp")
)

// A timeScanner reads RFC 3339, and the years past it that rows may show. time.Parse
// refuses those years, and drops the digits after the ninth without a word.
type timeScanner struct {
	rest          []byte
	bad, tooExact bool
}

func (s *timeScanner) take(anyOf string) bool {
	found := len(s.rest) > 0 && strings.IndexByte(anyOf, s.rest[0]) >= 0
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

func (s *timeScanner) expect(anyOf string) { s.bad = !s.take(anyOf) || s.bad }

func (s *timeScanner) atDigit() bool { return len(s.rest) > 0 && s.rest[0]-'0' <= 9 }

// number reads from least to most digits, and is at most limit.
func (s *timeScanner) number(least, most int, limit int64) (v int64) {
	n := 0
	for ; n < most && s.atDigit(); n++ {
		v, s.rest = 10*v+int64(s.rest[0]-'0'), s.rest[1:]
	}
	s.bad = s.bad || n < least || v > limit
	return v
}

func (s *timeScanner) done() bool { return !s.bad && len(s.rest) == 0 }

func (s *timeScanner) date() (days int64) {
	negative := s.take("-")
	year := s.number(4, 9, math.MaxInt32)
	if negative {
		year = -year
	}
	s.expect("-")
	month := s.number(2, 2, 12)
	s.expect("-")
	day := s.number(2, 2, 31)
	date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	s.bad = s.bad || month == 0 || date.Day() != int(day)
	return date.Unix() / secondsPerDay
}

func (s *timeScanner) clock(lastHour int64) (seconds, nanos int64) {
	seconds = 3600 * s.number(2, 2, lastHour)
	s.expect(":")
	seconds += 60 * s.number(2, 2, 59)
	s.expect(":")
	seconds += s.number(2, 2, 59)
	if !s.take(".") {
		return seconds, 0
	}
	s.bad = s.bad || !s.atDigit()
	for worth := int64(1e8); s.atDigit(); worth /= 10 {
		digit := s.number(1, 1, 9)
		nanos += digit * worth
		s.tooExact = s.tooExact || worth == 0 && digit != 0
	}
	return seconds, nanos
}

// zone also takes +02 and +0200, which databases write.
func (s *timeScanner) zone() (offset int64, found bool) {
	west := len(s.rest) > 0 && s.rest[0] == '-'
	if !s.take("+-") {
		return 0, s.take("Zz")
	}
	offset = 3600 * s.number(2, 2, 23)
	if s.take(":") || s.atDigit() {
		offset += 60 * s.number(2, 2, 59)
	}
	if west {
		return -offset, true
	}
	return offset, true
}

// count is the inverse of [Seconds].
func (s *timeScanner) count(seconds, nanos int64, unit time.Duration) (int64, error) {
	if s.tooExact || nanos%int64(unit) != 0 {
		return 0, errRounded
	}
	count := seconds*int64(time.Second/unit) + nanos/int64(unit)
	if back, _ := Seconds(count, unit); back != seconds {
		if unit == time.Nanosecond {
			return 0, errNanoRange
		}
		return 0, errRange
	}
	return count, nil
}

// ScanDate reads a date, as days after 1970-01-01.
func ScanDate(text []byte) (int64, error) {
	s := timeScanner{rest: text}
	switch days := s.date(); {
	case !s.done():
		return 0, errNotADate
	case days != int64(int32(days)):
		return 0, errRange
	default:
		return days, nil
	}
}

// ScanTime reads a time of day, as units after midnight.
func ScanTime(text []byte, unit time.Duration) (int64, error) {
	s := timeScanner{rest: text}
	seconds, nanos := s.clock(24)
	if !s.done() || seconds*1e9+nanos > secondsPerDay*1e9 {
		return 0, errNotAClock
	}
	return s.count(seconds, nanos, unit)
}

// ScanTimestamp reads a value of a timestamp type, as units after 1970 began.
func ScanTimestamp(text []byte, t *Type) (int64, error) {
	s := timeScanner{rest: text}
	days := s.date()
	s.expect("Tt ")
	seconds, nanos := s.clock(23)
	offset, hasZone := s.zone()
	switch {
	case !s.done():
		return 0, errNotATimestamp
	case t.Instant && !hasZone:
		return 0, errNoZone
	case hasZone && !t.Instant:
		return 0, errHasZone
	}
	return s.count(days*secondsPerDay+seconds-offset, nanos, t.Unit)
}
