package inspect

import (
	"slices"

	tea "charm.land/bubbletea/v2"
)

var keyHelp = [][2]string{
	{"← →  h l", "the cut before or after"},
	{"↑ ↓  k j", "the file above or below"},
	{"PgUp PgDn", "ten files up or down"},
	{"Home End", "the input's first or last cut"},
	{"Tab", "the next input"},
	{"+ -", "double or halve the splits' size"},
	{"s", "jump to a split, by number"},
	{"o", "jump to a byte offset, such as 4096 or 1.5G"},
	{":", "jump to a line of this file"},
	{"/  n", "search for a regular expression; the next match"},
	{"Esc", "stop a search"},
	{"< >", "scroll long records sideways"},
	{"[ ]", "fewer or more records"},
	{"?", "this help"},
	{"q  Ctrl-C", "quit"},
}

func (b *browser) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	b.message = ""
	switch {
	case b.hunt != nil && (name == "ctrl+c" || name == "esc" && b.prompt == nil && !b.helping):
		b.stopHunt()
		b.message = "The search was stopped."
		return nil
	case name == "ctrl+c":
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case b.helping:
		b.helping = false
		return nil
	case b.prompt != nil:
		return b.answer(key)
	}
	in := b.at.in
	switch name {
	case "q":
		return tea.Quit
	case "?":
		b.helping = true
	case "left", "h":
		return b.goTo(b.at.previous())
	case "right", "l":
		return b.goTo(b.at.next())
	case "up", "k":
		return b.moveFiles(-1)
	case "down", "j":
		return b.moveFiles(1)
	case "pgup":
		return b.moveFiles(-10)
	case "pgdown":
		return b.moveFiles(10)
	case "home":
		return b.goTo(in.firstSpot())
	case "end":
		return b.goTo(in.lastOf(in.files[len(in.files)-1]))
	case "tab":
		return b.goTo(b.inputs[(b.indexOf(in)+1)%len(b.inputs)].firstSpot())
	case "+", "=":
		return b.coarsen()
	case "-", "_":
		return b.refine()
	case "[":
		b.Context = max(b.Context-1, 0)
	case "]":
		b.Context++
		return b.show(b.at)
	case "s":
		b.prompt = &prompt{question: "Split number: ", submit: b.jumpBy(findSplit)}
	case "o":
		b.prompt = &prompt{question: "Byte offset: ", submit: b.jumpBy(findOffset)}
	case ":", "g":
		b.prompt = &prompt{question: capitalized(in.lineNoun()) + " number: ", submit: b.goToLine}
	case "/":
		b.prompt = &prompt{question: "Search: ", submit: b.searchFor}
	case "n":
		return b.nextMatch()
	case "<", ",", "shift+left":
		b.scroll(-1)
	case ">", ".", "shift+right":
		b.scroll(1)
	}
	return nil
}

// scroll moves long records by half a window, until they are all at their ends.
func (b *browser) scroll(direction int) {
	if b.scene == nil {
		return
	}
	const gutter = 20
	places := func() []int { return b.scene.table(min(b.Context, b.height), b.width, false).places }
	was, before := b.scene.shift, places()
	b.scene.shift += direction * max((b.width-gutter)/2, 4)
	if slices.Equal(places(), before) {
		b.scene.shift = was
	}
}

func (b *browser) indexOf(in *input) int { return slices.Index(b.inputs, in) }

func (in *input) lastOf(f *file) spot { return spot{in: in, file: f, piece: f.lastPiece()} }

func (s spot) previous() spot {
	switch {
	case s.asked:
		s.asked, s.hit = false, nil
	case s.piece > 0:
		s.piece--
	case s.file.index > 0:
		return s.in.lastOf(s.in.files[s.file.index-1])
	}
	return s
}

func (s spot) next() spot {
	switch {
	case s.piece < s.file.lastPiece():
		return spot{in: s.in, file: s.file, piece: s.piece + 1}
	case s.file.index+1 < len(s.in.files):
		return spot{in: s.in, file: s.in.files[s.file.index+1]}
	}
	return s
}

// moveFiles goes to another file's first cut; from an input's edge, into the next input.
func (b *browser) moveFiles(by int) tea.Cmd {
	in, i := b.at.in, b.indexOf(b.at.in)
	to := min(max(b.at.file.index+by, 0), len(in.files)-1)
	switch {
	case to != b.at.file.index:
	case by < 0 && i > 0:
		in = b.inputs[i-1]
		to = len(in.files) - 1
	case by > 0 && i+1 < len(b.inputs):
		in, to = b.inputs[i+1], 0
	default:
		return nil
	}
	return b.goTo(spot{in: in, file: in.files[to], piece: min(1, in.files[to].lastPiece())})
}

// grain is that of the plan on view, or of the one that is being made of it.
func (b *browser) grain() int64 {
	if b.wanted != nil && b.wanted.in == b.at.in {
		return b.wanted.grain
	}
	return b.at.in.grain(b.at.file)
}

func (b *browser) coarsen() tea.Cmd {
	in, grain := b.at.in, b.grain()
	if b.wanted == nil && (len(in.Splits) <= 1 || in.cuts == 0 && !in.Combine) || grain > unlimited/2 {
		b.message = "Larger splits would change nothing."
		return nil
	}
	return b.replan(wish{in, 2 * grain})
}

// refine halves the grain, and again for as long as that would cut nothing.
func (b *browser) refine() tea.Cmd {
	in, grain := b.at.in, b.grain()
	var reach int64 // a grain under this makes a cut
	for _, f := range in.files {
		if f.Splittable || in.byCount() {
			reach = max(reach, f.length()*10/11)
		}
	}
	least := in.Reader.MinSplit()
	if in.Combine {
		reach, least = in.total, 1
	}
	switch {
	case reach == 0:
		b.message = "No file here can be cut."
		return nil
	case grain <= least:
		b.message = "Splits of this format can be no smaller."
		return nil
	}
	for grain /= 2; grain > reach; {
		grain /= 2
	}
	return b.replan(wish{in, max(grain, least)})
}
