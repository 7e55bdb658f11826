// Package look holds every style of the screen, and its ASCII form.
//
// Styles use only the terminal's own foreground and its basic colours, which
// each theme has tuned to its background, so nothing needs to know whether
// that is dark or light. No meaning rests on a style alone.
package look

import (
	"hash/fnv"
	"io"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"
)

// Style is the role of a piece of text.
type Style uint8

// The styles.
const (
	Plain Style = iota
	Faint
	Strong
	Accent
	Selected
	Good
	Warning
	Bad
	Paper // white ink on black whatever the theme, for QR codes
	firstName
)

// No style is dark blue, which is unreadable on many dark themes, or yellow, which is on light ones.
var nameColours = [...]lipgloss.Color{"2", "5", "6", "12"}

// Name returns the colour that goes with a sender's key.
func Name(key string) Style {
	h := fnv.New32a()
	_, _ = io.WriteString(h, key) // a hash never fails
	return firstName + Style(h.Sum32()>>8%uint32(len(nameColours)))
}

// Theme turns styles into escape sequences.
type Theme [int(firstName) + len(nameColours)]lipgloss.Style

// NewTheme returns the styles with or without colour.
func NewTheme(colour bool) *Theme {
	// Left to choose a profile, lipgloss drops bold and reverse along with colour.
	r := lipgloss.NewRenderer(io.Discard)
	r.SetColorProfile(termenv.ANSI)
	plain := r.NewStyle()
	ink := func(c lipgloss.Color) lipgloss.Style {
		if !colour {
			return plain
		}
		return plain.Foreground(c)
	}
	t := &Theme{
		Plain:    plain,
		Faint:    plain.Faint(true),
		Strong:   plain.Bold(true),
		Accent:   ink("6").Bold(true),
		Selected: plain.Reverse(true),
		Good:     ink("2"),
		Warning:  ink("5").Bold(!colour),
		Bad:      ink("1").Bold(true),
		Paper:    plain,
	}
	if colour {
		t[Paper] = ink("15").Background(lipgloss.Color("0"))
	}
	for i, c := range nameColours {
		t[int(firstName)+i] = ink(c)
	}
	return t
}

// Render wraps text in the sequences of a style.
func (t *Theme) Render(s Style, text string) string {
	if s == Plain {
		return text
	}
	return t[s].Render(text)
}
