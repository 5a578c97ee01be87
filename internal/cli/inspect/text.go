package inspect

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Styles come from x/ansi, because importing lipgloss makes every command that
// starts inside tmux run `tmux info`. Colour only repeats what the text says.
var (
	bold     = ansi.Style{}.Bold().Styled
	faint    = ansi.Style{}.Faint().Styled
	accent   = ansi.Style{}.Bold().ForegroundColor(ansi.Yellow).Styled
	theByte  = ansi.Style{}.Reverse(true).ForegroundColor(ansi.Yellow).Styled
	caution  = ansi.Style{}.ForegroundColor(ansi.Yellow).Styled
	alarm    = ansi.Style{}.ForegroundColor(ansi.Red).Styled
	evenInk  = ansi.Style{}.ForegroundColor(ansi.Cyan).Styled
	oddInk   = ansi.Style{}.ForegroundColor(ansi.Magenta).Styled
	unstyled = func(text string) string { return text }
)

// ink paints text in a split's colour, which differs from its neighbours'.
func ink(split int, text string) string {
	if split%2 == 0 {
		return evenInk(text)
	}
	return oddInk(text)
}

func columns(text string) int { return ansi.StringWidthWc(text) }

func repeat(text string, n int) string { return strings.Repeat(text, max(n, 0)) }

func padRight(text string, width int) string { return text + repeat(" ", width-columns(text)) }

func padLeft(text string, width int) string { return repeat(" ", width-columns(text)) + text }

// keepStart fits text into a width by dropping its end.
func keepStart(text string, width int) string { return ansi.TruncateWc(text, max(width, 0), "…") }

// keepEnd fits text into a width by dropping its start.
func keepEnd(text string, width int) string {
	kept := text
	// A second turn is for a wide character that the first could not halve.
	for drop := columns(text) - width + 1; columns(kept) > max(width, 1); drop++ {
		kept = "…" + ansi.TruncateLeftWc(text, drop, "")
	}
	return kept
}

// paragraph wraps text at its spaces, to hang from a lead. Unlike ansi.Wrap, it
// keeps options and splits' names whole.
func paragraph(lead, text string, width int, style func(string) string) []string {
	room := max(width-columns(lead), 2)
	var lines []string
	for word := range strings.SplitSeq(text, " ") {
		if last := len(lines) - 1; last >= 0 && columns(lines[last])+1+columns(word) <= room {
			lines[last] += " " + word
		} else {
			lines = append(lines, strings.Split(ansi.HardwrapWc(word, room, true), "\n")...)
		}
	}
	for i, line := range lines {
		lines[i], lead = style(lead+line), repeat(" ", columns(lead))
	}
	return lines
}

func count[N int | int64](n N, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

func size(n int64) string { return humanize.IBytes(uint64(n)) }

// exactSize writes a size as an option takes it.
func exactSize(n int64) string {
	if n == math.MaxInt64 {
		return "∞"
	}
	unit := ""
	for _, next := range []string{"K", "M", "G", "T"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, next
	}
	return fmt.Sprint(n, unit)
}

func digits(n int64) string { return strconv.FormatInt(n, 10) }
