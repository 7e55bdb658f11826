package terminal

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"roost/ui/internal/look"
	"roost/ui/internal/text"
)

// Frame is everything that the terminal should show. Its lines fill the window.
type Frame struct {
	text.Block
	ASCII bool
	Mouse bool
	// Epoch changes when what the terminal shows can no longer be trusted.
	Epoch int
}

// Painter turns frames into the bytes that draw their changes.
type Painter struct {
	theme *look.Theme
	shown Frame
}

// NewPainter returns a painter for a blank screen with a hidden cursor.
func NewPainter(theme *look.Theme) *Painter { return &Painter{theme: theme} }

// Paint returns what turns the last frame into this one: nothing, if they are the same.
func (p *Painter) Paint(f Frame) string {
	old := p.shown
	p.shown = f
	var b strings.Builder
	if f.Epoch != old.Epoch || f.ASCII != old.ASCII || len(f.Lines) != len(old.Lines) {
		b.WriteString(clearScreen)
		old.Lines = nil
	}
	for y, line := range f.Lines {
		from, width := 0, line.Width()
		if old.Lines != nil {
			from = line.SharedCells(old.Lines[y])
		}
		if from < width {
			p.paintRow(&b, line.Slice(from, width), text.Point{X: from, Y: y})
		}
	}
	if f.Cursor != nil && (b.Len() > 0 || old.Cursor == nil || *old.Cursor != *f.Cursor) {
		fmt.Fprintf(&b, "\x1b[%d;%dH", f.Cursor.Y+1, f.Cursor.X+1)
	}
	toggle(&b, old.Cursor != nil, f.Cursor != nil, showCursor, hideCursor)
	toggle(&b, old.Mouse, f.Mouse, mouseOn, mouseOff)
	return b.String()
}

func toggle(b *strings.Builder, was, is bool, on, off string) {
	switch {
	case is && !was:
		b.WriteString(on)
	case was && !is:
		b.WriteString(off)
	}
}

// paintRow erases a row from a cell on and draws the line there. It names the
// column again after text that a terminal may measure differently, so that
// such a terminal misplaces that text and nothing else.
func (p *Painter) paintRow(b *strings.Builder, line text.Line, at text.Point) {
	fmt.Fprintf(b, "\x1b[%d;%dH\x1b[K", at.Y+1, at.X+1)
	placed := true
	for style, s := range line.Spans {
		if style == look.Plain && len(s) > 8 && strings.TrimLeft(s, " ") == "" {
			at.X, placed = at.X+len(s), false
			continue
		}
		if !placed {
			fmt.Fprintf(b, "\x1b[%d;%dH", at.Y+1, at.X+1)
		}
		placed = true
		var run strings.Builder
		for cluster, cells := range text.Clusters(s) {
			at.X += cells
			switch r, n := utf8.DecodeRuneInString(cluster); {
			case cells == 0: // it would cling to whatever came before
			case p.shown.ASCII && len(cluster) > 1:
				run.WriteString(look.ASCII(cluster, cells))
			default:
				run.WriteString(cluster)
				placed = placed && n == len(cluster) && text.Steady(r)
			}
		}
		b.WriteString(p.theme.Render(style, run.String()))
	}
}
