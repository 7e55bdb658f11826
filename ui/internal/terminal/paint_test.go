package terminal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hinshun/vt10x"

	"roost/ui/internal/look"
	"roost/ui/internal/text"
)

func boxed(rows ...string) Frame {
	var f Frame
	for _, r := range rows {
		f.Add(text.Join(text.Faint("│"), text.In(look.Good, r).Fit(10), text.Faint("│")))
	}
	return f
}

func show(frames ...Frame) []string {
	screen, painter := vt10x.New(vt10x.WithSize(12, 2)), NewPainter(look.NewTheme(true))
	fmt.Fprint(screen, enter)
	for _, f := range frames {
		fmt.Fprint(screen, painter.Paint(f))
	}
	return strings.Split(screen.String(), "\n")
}

// The emulator gives every rune one cell, so it disagrees with us in both directions.
func TestATerminalThatMeasuresDifferentlyKeepsItsBorders(t *testing.T) {
	for _, words := range []string{"山小屋", "👩‍👩‍👧👩‍👩‍👧👩‍👩‍👧👩‍👩‍👧"} {
		rows := show(boxed("before", "next"), boxed(words, "next"))
		if !strings.HasSuffix(rows[0], "│") || rows[1] != "│next      │" {
			t.Errorf("%q drew %q", words, rows)
		}
	}
}

func TestASCII(t *testing.T) {
	f := boxed("café 山 ✓", "")
	f.ASCII = true
	if got := show(f)[0]; got != "|cafe ?? + |" {
		t.Errorf("drew %q", got)
	}
}

func TestOnlyChangesAreSent(t *testing.T) {
	painter := NewPainter(look.NewTheme(true))
	painter.Paint(boxed("one", "two"))
	if got := painter.Paint(boxed("one", "two")); got != "" {
		t.Errorf("the same frame sent %q", got)
	}
	if got := painter.Paint(boxed("one", "2")); strings.Contains(got, "one") {
		t.Errorf("an unchanged row was sent: %q", got)
	}
	if got := show(boxed("one", "a long one"), boxed("one", "2"))[1]; got != "│2         │" {
		t.Errorf("drew %q", got)
	}
}
