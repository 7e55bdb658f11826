package screen

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"roost/ui/internal/session"
	"roost/ui/internal/terminal"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC
	os.Exit(m.Run())
}

type timer struct {
	at  time.Time
	msg tea.Msg
}

// driver runs a screen as Bubble Tea would, on a virtual clock and one goroutine.
type driver struct {
	testing.TB
	node    *fakeNode
	model   *Model
	now     time.Time
	timers  []timer
	pending []tea.Cmd
	held    bool // commands wait, as they would for a slow node
	quit    bool
	frame   terminal.Frame
	emitted []string
}

func start(t testing.TB, node *fakeNode, width, height int) *driver {
	d := &driver{TB: t, node: node, now: noon}
	d.model = New(session.Host{
		Conn: node, User: "ada",
		Plan: func(args []string) (string, error) { return "planned " + strings.Join(args, " "), nil },
		Now:  func() time.Time { return d.now },
		Emit: func(s string) { d.emitted = append(d.emitted, s) },
		Timer: func(after time.Duration, msg tea.Msg) tea.Cmd {
			d.timers = append(d.timers, timer{d.now.Add(after), msg})
			return nil
		},
	}, true, func(f terminal.Frame) { d.frame = f })
	d.pending = append(d.pending, d.model.Init())
	d.send(tea.WindowSizeMsg{Width: width, Height: height})
	return d
}

func (d *driver) update(msg tea.Msg) {
	calls := len(d.node.calls)
	_, cmd := d.model.Update(msg)
	if len(d.node.calls) != calls {
		d.Fatalf("Update called the node: %s", d.node.calls[calls])
	}
	d.pending = append(d.pending, cmd)
}

func (d *driver) send(msg tea.Msg) {
	d.update(msg)
	d.settle()
}

// settle runs commands newest first, since Bubble Tea promises no order.
func (d *driver) settle() {
	for len(d.pending) > 0 && !d.held {
		cmd := d.pending[len(d.pending)-1]
		d.pending = d.pending[:len(d.pending)-1]
		if cmd == nil {
			continue
		}
		switch msg := cmd().(type) {
		case tea.BatchMsg:
			d.pending = append(d.pending, msg...)
		case tea.QuitMsg:
			d.quit = true
		default:
			d.update(msg)
		}
	}
}

func (d *driver) release() {
	d.held = false
	d.settle()
}

func (d *driver) wait(span time.Duration) {
	end := d.now.Add(span)
	for {
		slices.SortStableFunc(d.timers, func(a, b timer) int { return a.at.Compare(b.at) })
		if len(d.timers) == 0 || d.timers[0].at.After(end) {
			d.now, d.node.status.Time = end, end
			return
		}
		next := d.timers[0]
		d.timers, d.now, d.node.status.Time = d.timers[1:], next.at, next.at
		d.send(next.msg)
	}
}

func (d *driver) changed() {
	d.send(Changed{})
	d.wait(minRest)
}

func (d *driver) press(keys ...tea.KeyType) {
	for _, k := range keys {
		d.send(tea.KeyMsg{Type: k})
	}
}

func runes(s string) tea.KeyMsg { return tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(s)} }

// typeIn types words, with Enter for each line end.
func (d *driver) typeIn(words string) {
	for _, r := range words {
		if r == '\n' {
			d.press(tea.KeyEnter)
		} else {
			d.send(runes(string(r)))
		}
	}
}

func (d *driver) paste(s string) {
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(s), Paste: true})
}

func (d *driver) goTo(pane session.PaneID) {
	d.send(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{'1' + rune(pane)}, Alt: true})
}

func (d *driver) text() string {
	var b strings.Builder
	for _, l := range d.frame.Lines {
		b.WriteString(strings.TrimRight(l.String(), " ") + "\n")
	}
	return b.String()
}

func (d *driver) sees(wanted ...string) {
	d.Helper()
	for _, w := range wanted {
		if !strings.Contains(d.text(), w) {
			d.Fatalf("no %q on the screen:\n%s", w, d.text())
		}
	}
}

func (d *driver) misses(unwanted string) {
	d.Helper()
	if strings.Contains(d.text(), unwanted) {
		d.Fatalf("%q is on the screen:\n%s", unwanted, d.text())
	}
}

// calls returns the calls that start with a prefix.
func (d *driver) calls(prefix string) []string {
	return slices.DeleteFunc(slices.Clone(d.node.calls), func(c string) bool { return !strings.HasPrefix(c, prefix) })
}

func (d *driver) called(prefix string, times int) {
	d.Helper()
	if got := d.calls(prefix); len(got) != times {
		op, _, _ := strings.Cut(prefix, " ")
		d.Fatalf("%d calls of %s, want %d; there were %q\n%s", len(got), prefix, times, d.calls(op), d.text())
	}
}
