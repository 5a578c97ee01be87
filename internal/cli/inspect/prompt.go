package inspect

import (
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mrfs/internal/cli/job"
	"mrfs/internal/cli/printable"
)

// A prompt asks where to jump.
type prompt struct {
	question, typed string
	submit          func(typed string) (tea.Cmd, error)
}

func (p *prompt) add(text string) { p.typed += strings.Trim(text, "\r\n") }

func (b *browser) answer(key tea.KeyPressMsg) tea.Cmd {
	switch p := b.prompt; key.String() {
	case "esc":
		b.prompt = nil
	case "backspace":
		typed := []rune(p.typed)
		p.typed = string(typed[:max(len(typed)-1, 0)])
	case "enter":
		b.prompt = nil
		cmd, err := p.submit(p.typed)
		if err == nil {
			return cmd
		}
		b.message = printable.String(err.Error())
	default:
		p.add(key.Text)
	}
	return nil
}

// plainNumber drops the commas and spaces that group digits.
var plainNumber = strings.NewReplacer(",", "", " ", "", "\t", "").Replace

// jumpBy answers a prompt for a place that find can work out without reading.
func (b *browser) jumpBy(find func(from spot, typed string) (spot, error)) func(string) (tea.Cmd, error) {
	return func(typed string) (tea.Cmd, error) {
		if plainNumber(typed) == "" {
			return nil, nil
		}
		at, err := find(b.at, plainNumber(typed))
		if err != nil {
			return nil, err
		}
		return b.goTo(at), nil
	}
}

func findSplit(from spot, typed string) (spot, error) {
	in := from.in
	n, err := strconv.Atoi(strings.TrimPrefix(typed, "split-"))
	if err != nil || n < 0 || n >= len(in.Splits) {
		return from, fmt.Errorf("there is no split %s: the plan has %d, numbered from 0", typed, len(in.Splits))
	}
	return in.spotOf(in.Splits[n].Parts[0]), nil
}

// findOffset goes to the byte itself if it is a byte of the records, and else
// to the start of the split whose range holds it.
func findOffset(from spot, typed string) (spot, error) {
	offset, err := job.ParseSize(typed)
	if err != nil {
		return from, err
	}
	in, f := from.in, from.file
	if offset >= f.length() {
		return from, fmt.Errorf("there is no offset %d: this file has %s", offset, count(f.length(), "byte"))
	}
	return spot{in: in, file: f, piece: f.pieceAt(offset), offset: offset, asked: offset > 0 && in.Head == 0 && f.Splittable && in.codec(f) == ""}, nil
}
