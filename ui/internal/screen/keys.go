package screen

import (
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"roost/ui/internal/chat"
	"roost/ui/internal/dialog"
	"roost/ui/internal/input"
	"roost/ui/internal/look"
	"roost/ui/internal/session"
	"roost/ui/internal/text"
	"roost/ui/internal/widget"
)

// globalKeys work in every pane that has no other use for them.
func (m *Model) globalKeys() []session.Key {
	s := m.s
	step := func(by int) func() {
		return func() { m.showPane((int(s.Pane) + by + len(m.panes)) % len(m.panes)) }
	}
	leave, quit := "quit", "quit, which stops the node; unsent messages are kept"
	if s.Attached {
		leave, quit = "detach", "quit, leaving the node running"
	}
	keys := []session.Key{
		{Name: "tab", Label: "panes", Help: "next pane; Shift-Tab goes back", Do: step(1)},
		{Name: "shift+tab", Do: step(-1)},
		{Name: "1-7", Help: "that pane; from the composer press Esc first, or hold Alt"},
		{Name: "ctrl+k", Label: "commands", Help: "find a command or a conversation", Do: func() { m.commands.Palette(true) }},
		{Name: "/", Help: "type a command", Do: func() { m.commands.Palette(false) }},
		{Name: "ctrl+f", Help: "search all conversations", Do: func() { s.Run("search") }},
		{Name: "esc", Do: func() { s.Show(session.Chat) }},
		{Name: "?", Do: m.help},
		{Name: "f1", Help: "this help; also ?, when you are not typing", Do: m.help},
		{Name: "ctrl+l", Help: "draw the screen again"},
		{Name: "ctrl+c", Label: leave, Help: quit, Do: func() { s.Quitting = true }},
	}
	if s.Pane != session.Chat {
		keys = append(keys, session.Key{Name: "q", Help: "the same", Do: func() { s.Quitting = true }})
	}
	for i := range m.panes {
		show := func() { m.showPane(i) }
		keys = append(keys, session.Key{Name: fmt.Sprint(i + 1), Do: show}, session.Key{Name: fmt.Sprint("alt+", i+1), Do: show})
	}
	return keys
}

func (m *Model) showPane(i int) {
	m.chat.Rest()
	m.s.Show(session.PaneID(i))
}

// press runs the key of that name, and reports whether there is one.
func press(keys []session.Key, name string) bool {
	i := slices.IndexFunc(keys, func(k session.Key) bool { return k.Name == name && k.Do != nil })
	if i >= 0 {
		keys[i].Do()
	}
	return i >= 0
}

func (m *Model) input(k tea.KeyMsg) {
	m.s.Notice = session.Notice{}
	switch {
	case k.Paste:
		if pasted := string(k.Runes); len(pasted) >= input.MaxPaste {
			m.s.Refuse(dialog.TooLong)
		} else {
			m.front().Paste(strings.TrimPrefix(pasted, "\ufeff"))
		}
	case k.Type == tea.KeyRunes:
		// Runes that arrive together are still typing, even if they spell "enter".
		for _, r := range k.Runes {
			m.key(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}, Alt: k.Alt})
		}
	default:
		m.key(k)
	}
}

func (m *Model) key(k tea.KeyMsg) {
	switch front, name := m.front(), k.String(); {
	case k.Type == tea.KeyCtrlC:
		m.s.Quitting = true
	case k.Type == tea.KeyCtrlL:
		m.epoch++
	case press(front.Keys(), name), front.Type(k):
	case len(m.s.Dialogs) == 0 && press(m.globalKeys(), name):
	case k.Alt:
		// Esc and a quick next key look the same as that key with Alt.
		m.key(tea.KeyMsg{Type: tea.KeyEsc})
		if len(m.s.Dialogs) > 0 || !press(m.globalKeys(), name) {
			k.Alt = false
			m.key(k)
		}
	}
}

func (m *Model) mouse(e tea.MouseMsg) {
	const wheelRows = 3
	switch e.Button {
	case tea.MouseButtonLeft:
		if e.Action == tea.MouseActionPress && e.Y >= 0 && e.Y < len(m.frame.Lines) {
			m.s.Notice = session.Notice{}
			m.frame.Lines[e.Y].Click(e.X)
		}
	case tea.MouseButtonWheelUp, tea.MouseButtonWheelDown:
		arrow, rows := tea.KeyDown, wheelRows
		if e.Button == tea.MouseButtonWheelUp {
			arrow, rows = tea.KeyUp, -wheelRows
		}
		if front := m.front(); front == m.chat {
			m.chat.Scroll(rows)
		} else {
			front.Type(tea.KeyMsg{Type: arrow})
		}
	}
}

// keyName spells a key for people.
func keyName(name string) string {
	if special, ok := map[string]string{" ": "Space", "pgup": "PgUp", "pgdown": "PgDn"}[name]; ok {
		return special
	}
	if len(name) == 1 || !text.IsASCII(name) {
		return name
	}
	parts := strings.Split(name, "+")
	for i, p := range parts {
		parts[i] = strings.ToUpper(p[:1]) + p[1:]
	}
	return strings.Join(parts, "-")
}

func keyFacts(keys []session.Key) []widget.Fact {
	var facts []widget.Fact
	for _, k := range keys {
		if k.Help != "" {
			facts = append(facts, widget.Fact{Label: keyName(k.Name), Value: k.Help})
		}
	}
	return facts
}

func (m *Model) help() {
	type section struct {
		title string
		facts []widget.Fact
	}
	name := session.PaneNames[m.s.Pane]
	sections := []section{{name, keyFacts(m.panes[m.s.Pane].Keys())}, {"Everywhere", keyFacts(m.globalKeys())}}
	again := session.Key{Name: "?"}
	if m.s.Pane == session.Chat {
		sections = slices.Insert(sections, 1, section{"Marks", chat.Marks})
		again.Label, again.Do = "type a ?", func() { m.chat.Paste("?") }
	}
	sections = append(sections, section{"Commands (each asks for what you leave out)", m.commands.Reference()})
	dialog.Show(m.s, "Help", func(width int) []text.Line {
		var lines []text.Line
		for _, s := range sections {
			lines = append(lines, nil, text.In(look.Strong, s.title))
			lines = append(lines, widget.Facts(s.facts, width)...)
		}
		return lines[1:]
	}, again)
}
