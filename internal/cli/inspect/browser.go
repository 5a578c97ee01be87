package inspect

import (
	"context"
	"os"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"mrfs/internal/cli/printable"
	"mrfs/split"
)

// Browse runs the browser on the terminal until the user leaves it. The plan must have a file.
func Browse(plan *split.Plan, o Options) error {
	// The library's own detection takes NO_COLOR=yes for no.
	profile := colorprofile.ANSI
	if os.Getenv("NO_COLOR") != "" {
		profile = colorprofile.ASCII
	}
	var program *tea.Program
	warn := func(message string) { program.Send(warning(message)) }
	program = tea.NewProgram(newBrowser(plan, o, warn), tea.WithColorProfile(profile))
	_, err := program.Run()
	return err
}

// A browser is the program's state. Reading and planning happen off its
// goroutine, so no key ever waits for them.
type browser struct {
	Options
	inputs        []*input // those that have files
	at            spot
	width, height int

	looker  *looker
	looking task
	scene   *scene // of at; nil until it is read

	finder    *finder
	hunting   task
	hunt      *hunt // the search that is wanted, if any
	lastQuery Query

	planMeter *meter
	planning  task
	wanted    *wish // the plan to make, if any
	// replanned names the inputs that no longer have the job's own plan.
	replanned map[string]bool

	prompt  *prompt
	helping bool
	message string
	// waited counts ticks since the browser was last idle.
	waited  int
	ticking bool
}

// A wish asks for an input to be planned with another grain.
type wish struct {
	in    *input
	grain int64
}

// A task runs one piece of work at a time; a newer one cancels it and waits its turn.
type task struct {
	cancel     context.CancelFunc // nil if idle
	superseded bool
}

func (t *task) start(work func(context.Context) tea.Msg) tea.Cmd {
	if t.cancel != nil {
		t.stop()
		return nil
	}
	var ctx context.Context
	ctx, t.cancel = context.WithCancel(context.Background())
	return func() tea.Msg { return work(ctx) }
}

// stop cancels the work under way, whose result is then not wanted.
func (t *task) stop() {
	t.cancel()
	t.superseded = true
}

// finish reports whether the work's result is still wanted.
func (t *task) finish() (wanted bool) {
	t.cancel()
	wanted, *t = !t.superseded, task{}
	return wanted
}

type (
	warning string
	tick    struct{}
	planned struct {
		in  *input
		err error
	}
)

func newBrowser(plan *split.Plan, o Options, warn func(string)) *browser {
	b := &browser{Options: o, looker: newLooker(o.Store, warn), planMeter: &meter{Store: o.Store}, replanned: map[string]bool{}}
	b.finder = &finder{looker: newLooker(o.Store, warn), context: max(o.Context, hitContext)}
	b.looker.scrolls, b.finder.scrolls = true, true
	for _, in := range plan.Inputs {
		if len(in.Files) > 0 {
			b.inputs = append(b.inputs, newInput(in, o.Store))
		}
	}
	b.at = b.inputs[0].firstSpot()
	return b
}

func (b *browser) Init() tea.Cmd { return tea.Batch(b.goTo(b.at), b.keepTime()) }

func (b *browser) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		b.width, b.height = msg.Width, msg.Height
	case tea.KeyPressMsg:
		cmd = b.press(msg)
	case tea.PasteMsg:
		if b.prompt != nil {
			b.prompt.add(msg.Content)
		}
	case warning:
		b.message = "warning: " + printable.String(string(msg))
	case tick:
		b.ticking = false
		b.waited++
	case *scene:
		if b.looking.finish() {
			b.scene = msg
		} else {
			cmd = b.show(b.at)
		}
	case hunted:
		cmd = b.showHunted(msg)
	case planned:
		cmd = b.adopt(msg)
	}
	return b, tea.Batch(cmd, b.keepTime())
}

// keepTime ticks while there is progress to show.
func (b *browser) keepTime() tea.Cmd {
	if b.scene != nil && b.wanted == nil && b.hunt == nil {
		b.waited = 0
		return nil
	}
	if b.ticking {
		return nil
	}
	b.ticking = true
	return tea.Tick(100*time.Millisecond, func(time.Time) tea.Msg { return tick{} })
}

// goTo is show for a move by the user, which gives up any search.
func (b *browser) goTo(at spot) tea.Cmd {
	b.stopHunt()
	return b.show(at)
}

func (b *browser) show(at spot) tea.Cmd {
	b.at, b.scene = at, nil
	records := b.Context
	return b.looking.start(func(ctx context.Context) tea.Msg { return b.looker.look(ctx, at, records) })
}

func (b *browser) replan(w wish) tea.Cmd {
	b.wanted = &w
	return b.planning.start(func(ctx context.Context) tea.Msg {
		b.planMeter.begin(ctx)
		in, err := w.in.regrained(b.planMeter, w.grain)
		return planned{in, err}
	})
}

// adopt takes a new plan, and stays at the cut nearest to the place on view.
func (b *browser) adopt(result planned) tea.Cmd {
	if !b.planning.finish() {
		return b.replan(*b.wanted)
	}
	old, in := b.wanted.in, result.in
	b.wanted = nil
	if result.err != nil {
		b.message = printable.String(result.err.Error())
		return nil
	}
	b.inputs[b.indexOf(old)], b.replanned[in.Name] = in, true
	if b.at.in != old {
		return nil
	}
	if b.at.hit != nil {
		return b.show(b.at.hit.spot(in))
	}
	f, offset := in.files[b.at.file.index], b.at.nominal()
	at := spot{in: in, file: f, piece: f.pieceAt(offset), asked: b.at.asked, offset: b.at.offset}
	if next := at.piece + 1; !at.asked && next < len(f.pieces) && (at.piece == 0 || f.pieces[next].Start-offset < offset-at.nominal()) {
		at.piece = next
	}
	return b.show(at)
}
