package editor

import (
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"roost/ui/internal/text"
)

func TestEditing(t *testing.T) {
	type keys = []tea.KeyType
	for _, c := range []struct {
		start string
		keys  keys
		want  string // | is the cursor
	}{
		{"a👩‍👩‍👧", keys{tea.KeyBackspace}, "a|"},
		{"e\u0301🇳🇴", keys{tea.KeyLeft, tea.KeyLeft, tea.KeyDelete}, "|🇳🇴"},
		{"one two  ", keys{tea.KeyCtrlW}, "one |"},
		{"one two", keys{tea.KeyCtrlW, tea.KeyHome, tea.KeyCtrlY}, "two|one "},
		{"one\ntwo", keys{tea.KeyHome, tea.KeyBackspace}, "one|two"},
		{"one\ntwo", keys{tea.KeyUp, tea.KeyCtrlK}, "one|two"},
		{"山小屋\nabcd", keys{tea.KeyUp}, "山小|屋\nabcd"},
		{"one two", keys{tea.KeyCtrlLeft, tea.KeyCtrlU, tea.KeyCtrlZ}, "one |two"},
		{"wraps at ten cells", keys{tea.KeyUp}, "wraps at| ten cells"},
		{"", keys{tea.KeyBackspace, tea.KeyDelete, tea.KeyLeft, tea.KeyCtrlW, tea.KeyCtrlZ}, "|"},
	} {
		var e Editor
		e.Set(c.start)
		e.Draw(nil, 11, 5)
		for _, k := range c.keys {
			e.Key(tea.KeyMsg{Type: k})
		}
		if got := e.Before() + "|" + e.Value()[len(e.Before()):]; got != c.want {
			t.Errorf("%q after %v is %q, want %q", c.start, c.keys, got, c.want)
		}
	}
}

func TestTheCursorIsCountedInCellsAndKeptInView(t *testing.T) {
	var e Editor
	e.Set("1\n2\n3\n山a")
	b := e.Draw(text.Plain("> "), 20, 2)
	if want := (text.Point{X: 5, Y: 1}); *b.Cursor != want || b.Lines[0].String() != "↑ 3" {
		t.Errorf("cursor %v over %q", *b.Cursor, b.Lines)
	}
}
