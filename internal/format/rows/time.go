package rows

import (
	"errors"
	"strconv"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Date appends the day that is so many after 1970-01-01.
func (s Style) Date(dst []byte, days int32) []byte {
	return s.quote(appendDate(s.quote(dst), int64(days)))
}

var errNotATime = errors.New("a time of day is negative or past 24:00")

// Time appends the time of day that is so many units after midnight.
func (s Style) Time(dst []byte, count int64, unit time.Duration) ([]byte, error) {
	seconds, nanos := Seconds(count, unit)
	if seconds < 0 || seconds > secondsPerDay || seconds == secondsPerDay && nanos > 0 {
		return dst, errNotATime
	}
	return s.quote(appendClock(s.quote(dst), uint32(seconds), uint32(nanos))), nil
}

// Timestamp appends the moment that is so long after 1970 began. An instant ends in Z;
// any other timestamp is what a clock showed, somewhere. nanos is less than a second.
func (s Style) Timestamp(dst []byte, seconds, nanos int64, instant bool) []byte {
	days, clock := floorDiv(seconds, secondsPerDay)
	dst = append(appendDate(s.quote(dst), days), 'T')
	dst = appendClock(dst, uint32(clock), uint32(nanos))
	if instant {
		dst = append(dst, 'Z')
	}
	return s.quote(dst)
}

// Seconds divides a count of milli-, micro- or nanoseconds. nanos is never negative.
func Seconds(count int64, unit time.Duration) (seconds, nanos int64) {
	// Each divisor is a constant, which the compiler turns into a multiplication.
	switch unit {
	case time.Millisecond:
		seconds, nanos = floorDiv(count, 1e3)
	case time.Microsecond:
		seconds, nanos = floorDiv(count, 1e6)
	default:
		seconds, nanos = floorDiv(count, 1e9)
	}
	return seconds, nanos * int64(unit)
}

func floorDiv(a, b int64) (quotient, rest int64) {
	quotient, rest = a/b, a%b
	if rest < 0 {
		return quotient - 1, rest + b
	}
	return quotient, rest
}

// appendDate is several times as fast as time.AppendFormat, and writes the same. A year
// that RFC 3339 cannot hold gets more digits, or a minus.
func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst, year = strconv.AppendInt(dst, int64(year/10000), 10), year%10000
	}
	y, m, d := uint32(year), uint32(month), uint32(day)
	return append(dst, digit(y/1000), digit(y/100), digit(y/10), digit(y), '-', digit(m/10), digit(m), '-', digit(d/10), digit(d))
}

func appendClock(dst []byte, seconds, nanos uint32) []byte {
	h, m, s := seconds/3600, seconds/60%60, seconds%60
	dst = append(dst, digit(h/10), digit(h), ':', digit(m/10), digit(m), ':', digit(s/10), digit(s))
	if nanos == 0 {
		return dst
	}
	dst = append(dst, '.')
	for ; nanos > 0; nanos = nanos % 1e6 * 1e3 {
		three := nanos / 1e6
		dst = append(dst, digit(three/100), digit(three/10), digit(three))
	}
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// digit is the last decimal digit of n.
func digit(n uint32) byte { return '0' + byte(n%10) }
