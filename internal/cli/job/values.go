package job

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A value parses an option's text into its place.
type value struct {
	set            func(t target, text string) error
	isFlag, isList bool
}

func parsed[T any](field func(target) *T, parse func(string) (T, error)) value {
	return value{set: func(t target, text string) (err error) {
		*field(t), err = parse(text)
		return err
	}}
}

func both(a, b value) value {
	return value{set: func(t target, text string) error { return cmp.Or(a.set(t, text), b.set(t, text)) }}
}

// implies sets a boolean whenever its option is given, whatever the value.
func implies(field func(target) *bool) value {
	return parsed(field, func(string) (bool, error) { return true, nil })
}

func text(field func(target) *string) value {
	return parsed(field, func(text string) (string, error) { return text, nil })
}

func list(field func(target) *[]string) value {
	return value{isList: true, set: func(t target, text string) error {
		*field(t) = append(*field(t), text)
		return nil
	}}
}

func flag(field func(target) *bool) value {
	v := parsed(field, func(text string) (bool, error) {
		b, err := strconv.ParseBool(text)
		if err != nil {
			return false, fmt.Errorf("%q is neither true nor false", text)
		}
		return b, nil
	})
	v.isFlag = true
	return v
}

func count[T int | int64](least T, field func(target) *T) value {
	return parsed(field, func(text string) (T, error) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil || T(n) < least {
			return 0, fmt.Errorf("%q is not a whole number of at least %d", text, least)
		}
		return T(n), nil
	})
}

func size(least int64, field func(target) *int64) value {
	return parsed(field, func(text string) (int64, error) {
		n, err := ParseSize(text)
		if err == nil && n < least {
			err = fmt.Errorf("the size must be at least %d", least)
		}
		return n, err
	})
}

var sizeSyntax = regexp.MustCompile(`(?i)^(?:(\d+) ?b?|(\d+(?:\.\d+)?) ?([kmgt])(?:i?b)?)$`)

// ParseSize reads 64m, 64MB and 64MiB alike, as binary.
func ParseSize(text string) (int64, error) {
	m := sizeSyntax.FindStringSubmatch(text)
	if m == nil {
		return 0, fmt.Errorf("%q is not a size; write one such as 4096, 64K, 128M or 1.5G", text)
	}
	if m[1] != "" {
		if n, err := strconv.ParseInt(m[1], 10, 64); err == nil {
			return n, nil
		}
	} else if n, err := humanize.ParseBytes(m[2] + m[3] + "iB"); err == nil && int64(n) >= 0 {
		return int64(n), nil
	}
	return 0, fmt.Errorf("the size %s is too large", text)
}

func duration(field func(target) *time.Duration) value {
	return parsed(field, func(text string) (time.Duration, error) {
		withUnit := text
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			withUnit += "s"
		}
		d, err := time.ParseDuration(withUnit)
		if err != nil || d < 0 {
			return 0, fmt.Errorf("%q is not a duration; write one such as 90s, 10m or 2h", text)
		}
		return d, nil
	})
}

func escaped(field func(target) *string) value { return parsed(field, unescape) }

var (
	escapeSyntax = regexp.MustCompile(`(?s)\\(?:x[[:xdigit:]]{2}|[0-7]{1,3}|.?)`)
	escapes      = map[string]string{`\n`: "\n", `\r`: "\r", `\t`: "\t", `\\`: `\`}
)

// unescape reads escapes as C does. A backslash that is the whole text is itself.
func unescape(text string) (unescaped string, err error) {
	switch text {
	case "":
		return "", errors.New("it cannot be empty")
	case `\`:
		return text, nil
	}
	unescaped = escapeSyntax.ReplaceAllStringFunc(text, func(escape string) string {
		if named, ok := escapes[escape]; ok {
			return named
		}
		digits, base := escape[1:], 8
		if hex, ok := strings.CutPrefix(digits, "x"); ok {
			digits, base = hex, 16
		}
		code, notCode := strconv.ParseUint(digits, base, 8)
		if notCode != nil {
			err = fmt.Errorf(`bad escape in %s; use \n \r \t \0 \\, \xNN or the octal \NNN`, text)
		}
		return string([]byte{byte(code)})
	})
	return unescaped, err
}
