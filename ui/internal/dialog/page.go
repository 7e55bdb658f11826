package dialog

import (
	tea "github.com/charmbracelet/bubbletea"

	"roost/ui/internal/look"
	"roost/ui/internal/session"
	"roost/ui/internal/text"
	"roost/ui/internal/widget"
)

// Body lays out a page at a width.
type Body func(width int) []text.Line

// Words is a body of plain text.
func Words(s string) Body {
	return func(width int) []text.Line { return text.Paragraph(look.Plain, s, width) }
}

// Facts is a body of labelled values.
func Facts(facts ...widget.Fact) Body {
	return func(width int) []text.Line { return widget.Facts(facts, width) }
}

// Page is text to read and scroll.
type Page struct {
	Title string
	Body  Body

	s           *session.Session
	keys        []session.Key
	footer      string
	lines       []text.Line // Body at width
	width       int
	top, height int
}

// Show opens a page. Each further key closes it and then does its work.
func Show(s *session.Session, title string, body Body, keys ...session.Key) {
	p := &Page{Title: title, Body: body, s: s}
	p.keys = []session.Key{escape(s, p, nil)}
	for _, k := range append(keys, session.Key{Name: "enter"}, session.Key{Name: "q"}) {
		do := k.Do
		k.Do = func() {
			s.Close(p)
			if do != nil {
				do()
			}
		}
		p.keys = append(p.keys, k)
	}
	s.Open(p)
}

// Keys implements [session.View].
func (p *Page) Keys() []session.Key {
	if len(p.lines) > p.height {
		return append([]session.Key{{Name: "↑↓", Label: "scroll"}, {Name: "pgdown", Label: "page"}}, p.keys...)
	}
	return p.keys
}

// Type implements [session.View].
func (p *Page) Type(k tea.KeyMsg) bool {
	page := max(1, p.height-1)
	by, ok := map[tea.KeyType]int{
		tea.KeyUp: -1, tea.KeyDown: 1, tea.KeyPgUp: -page, tea.KeyPgDown: page, tea.KeySpace: page,
		tea.KeyHome: -len(p.lines), tea.KeyEnd: len(p.lines),
	}[k.Type]
	p.top += by
	return ok
}

// Paste implements [session.View].
func (p *Page) Paste(string) {}

// Draw implements [session.View].
func (p *Page) Draw(width, height int) text.Block {
	w, h := inside(width, height)
	if p.lines == nil || w != p.width {
		p.lines, p.width = p.Body(w), w
	}
	p.height = h
	p.top = max(0, min(p.top, len(p.lines)-h))
	end := min(len(p.lines), p.top+h)
	footer := text.Dots(text.If(end < len(p.lines), "↓ more"), p.footer)
	return framed(p.Title, footer, text.Block{Lines: p.lines[p.top:end]}, width, height)
}
