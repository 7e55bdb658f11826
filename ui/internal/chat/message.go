package chat

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"roost/app/api"
	"roost/ui/internal/bubble"
	"roost/ui/internal/look"
	"roost/ui/internal/text"
	"roost/ui/internal/widget"
)

// Marks explains the signs beside a message, for help.
var Marks = []widget.Fact{
	{Label: "queued", Value: "on this disk; the line below says what it waits for"},
	{Label: "waits 4 min", Value: "the airtime budget lets it leave then"},
	{Label: "sent", Value: "transmitted, with no word back yet"},
	{Label: "✓", Value: "another node was heard to hold it; it may not be a reader"},
	{Label: "✓✓", Value: "a member, or the recipient, signed for it; select it to see who"},
	{Label: "failed", Value: "given up; select it to retry"},
	{Label: "@", Value: "in the margin: it mentions you"},
	{Label: "+", Value: "in the margin: it came late, and stands where it was written"},
	{Label: "┌, └", Value: "before the name: what it answers, and the reactions to it"},
	{Label: "bo?", Value: "nothing ties this name to a key you know"},
	{Label: "bo~3f2a", Value: "names alike: the ending is part of each one's key"},
	{Label: "??:??", Value: "the clock was wrong when it arrived; the order is right"},
}

// columns is the shape of a conversation's rows.
type columns struct {
	width, name int
}

const (
	clockWidth = len("15:04 ")
	narrow     = 44
	// Past either of these a message is folded, so that one cannot bury the rest.
	foldRows  = 40
	foldBytes = 16 << 10
)

func isNotice(m api.Message) bool { return m.State == api.Notice || m.State == api.Gap }

// hasTime reports whether some clock that can be believed says when a message was written.
func hasTime(m api.Message) bool { return !m.OddTime || m.Sent != nil && !m.OddSent }

// Gist is the start of a message, on one line.
func Gist(m api.Message) string {
	if m.File != nil && m.Text == "" {
		return m.File.Name
	}
	return api.CleanLine(text.Head(m.Text, 400))
}

func sender(m api.Message) string { return m.From + text.If(m.Unverified, "?") }

// mark words the state of one of our messages.
func mark(m api.Message, now time.Time) text.Line {
	switch m.State {
	case api.Waiting:
		if left := m.Leaves.Sub(now); left > 0 {
			return text.In(look.Warning, "waits "+text.Wait(left.Seconds()))
		}
		return text.In(look.Warning, "waits")
	case api.Stored:
		return text.Faint("✓")
	case api.Read:
		return text.In(look.Good, "✓✓")
	case api.Failed:
		return text.In(look.Bad, m.State)
	case api.Received:
		return nil
	}
	return text.Faint(m.State)
}

func fileWords(f *api.File) string {
	words := text.Dots("file "+f.Name, text.Size(f.Size))
	if f.Name == api.LongMessage && f.Done < f.Parts {
		words = text.Dots(f.Name, text.Size(f.Size))
	}
	if f.Done < f.Parts {
		words += fmt.Sprintf(" · %d of %d parts", f.Done, f.Parts)
	}
	return words
}

// draw lays out a message. Only notices, quotes and reactions start in the clock's
// column, and only a first row has a name, so no text can pose as any of them.
func (c columns) draw(m api.Message, now time.Time) []text.Line {
	switch m.State {
	case api.Notice:
		return text.Hanging(text.In(look.Accent, "* "), look.Faint, m.Text, c.width)
	case api.Gap:
		return text.Hanging(text.In(look.Warning, "! "), look.Warning, cmp.Or(m.Text, "a message is missing here"),
			c.width)
	}
	clock := text.Faint(m.Written().Local().Format("15:04 "))
	if !hasTime(m) {
		clock = text.Faint("??:?? ")
	}
	nameStyle, style := look.Name(m.Key), look.Plain
	switch {
	case m.Mine:
		nameStyle = look.Strong
	case m.Mention:
		style = look.Strong
	}
	if m.State == api.Cancelled {
		style = look.Faint
	}
	var lines []text.Line
	if m.Parent != nil {
		quote := text.Join(text.Faint("┌ ").Right(clockWidth), text.Faint(parentWords(*m.Parent)))
		lines = append(lines, quote.Cut(c.width))
	}
	indent := text.Space(clockWidth + c.name + 1)
	name := text.In(nameStyle, text.CutName(sender(m), c.width-clockWidth))
	label := text.Join(clock, name.Fit(c.name), text.Space(1))
	if name.Width() > c.name { // a cut name could pass for another
		lines, label = append(lines, text.Join(clock, name)), indent
	}
	if m.File != nil {
		words := text.Dots(fileWords(m.File), text.If(!m.Mine && CanSave(m), "/save"))
		lines, label = append(lines, text.Hanging(label, look.Accent, words, c.width)...), indent
		if f := m.File; f.Done < f.Parts && f.Done > 0 {
			lines = append(lines, text.Join(indent, bubble.Meter(look.Good, float64(f.Done)/float64(f.Parts), 20)))
		}
	}
	if m.File == nil || m.Text != "" && m.Text != m.File.Name {
		start := strings.TrimRight(m.Text[:min(len(m.Text), foldBytes)], "\n")
		if m.Action {
			start, style = "* "+sender(m)+" "+strings.TrimPrefix(start, api.ActionPrefix), nameStyle
		}
		rows := c.wrap(label, style, start)
		lines = append(lines, rows[:min(len(rows), foldRows)]...)
		if len(rows) > foldRows || len(m.Text) > foldBytes {
			lines = append(lines, text.Join(text.Faint("└ ").Right(indent.Width()),
				text.Faint("there is more: select it with Esc, then Enter")))
		}
	}
	if m.Note != "" {
		lines = append(lines,
			text.Hanging(text.Faint("└ ").Right(indent.Width()), look.Faint, text.Slashed(m.Note), c.width)...)
	}
	if state := mark(m, now); m.Mine && state != nil {
		if lines[len(lines)-1].Width()+1+state.Width() > c.width {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = text.Spread(lines[len(lines)-1], state, c.width)
	}
	return append(lines, c.drawReactions(m.Reactions)...)
}

func parentWords(p api.Parent) string {
	if p == (api.Parent{}) {
		return "a message that is not on this node"
	}
	if deed, isAction := strings.CutPrefix(p.Text, api.ActionPrefix); isAction {
		return "* " + p.From + " " + deed
	}
	return p.From + ": " + p.Text
}

// tally returns each distinct reaction, in the order in which they came, with who gave it.
func tally(reactions []api.Reaction) (signs []string, givers map[string][]string) {
	givers = map[string][]string{}
	for _, r := range reactions {
		if givers[r.Text] == nil {
			signs = append(signs, r.Text)
		}
		givers[r.Text] = append(givers[r.Text], cmp.Or(text.If(r.Mine, "you"), r.From))
	}
	return signs, givers
}

// drawReactions gives them one row: with names if those fit, and else with counts.
func (c columns) drawReactions(reactions []api.Reaction) []text.Line {
	if len(reactions) == 0 {
		return nil
	}
	signs, givers := tally(reactions)
	named := text.Faint("└ ").Right(clockWidth)
	counted := named
	for i, sign := range signs {
		start := text.Plain(text.If(i > 0, "  ") + sign + " ")
		named = text.Join(named, start, text.Faint(strings.Join(givers[sign], ", ")))
		counted = text.Join(counted, start, text.Faint(fmt.Sprint(len(givers[sign]))))
	}
	if named.Width() <= c.width {
		return []text.Line{named}
	}
	return []text.Line{counted.Cut(c.width)}
}

// wrap puts words beside their label. In a narrow window the further rows run
// on under the name, though never under the clock.
func (c columns) wrap(label text.Line, style look.Style, words string) []text.Line {
	if c.width >= narrow {
		return text.Hanging(label, style, words, c.width)
	}
	rows := text.Hanging(text.Space(clockWidth), style, strings.Repeat("_", c.name)+" "+words, c.width)
	rows[0] = text.Join(label, rows[0].Slice(label.Width(), c.width))
	return rows
}

// dayName words a date as seen from now.
func dayName(t, now time.Time) string {
	t, now = t.Local(), now.Local()
	switch {
	case sameDay(t, now):
		return "today"
	case sameDay(t, now.AddDate(0, 0, -1)):
		return "yesterday"
	case t.Year() == now.Year():
		return t.Format("Monday 2 January")
	}
	return t.Format("Monday 2 January 2006")
}

func sameDay(a, b time.Time) bool {
	a, b = a.Local(), b.Local()
	return a.Year() == b.Year() && a.YearDay() == b.YearDay()
}

// Transcript is a message as it stands in an exported file.
func Transcript(m api.Message) string {
	who, words := "<"+sender(m)+">", m.Text
	if isNotice(m) {
		who = "*"
	}
	if m.Action {
		words = "* " + sender(m) + " " + m.Deed()
	}
	if p := m.Parent; p != nil && p.From != "" {
		words = "[answers " + p.From + ": " + text.Head(p.Text, 40) + "] " + words
	}
	if m.File != nil {
		words = strings.TrimSpace("[" + fileWords(m.File) + "] " + words)
	}
	return fmt.Sprintf("%s %s %s\n", m.Written().Local().Format(time.DateTime), who,
		strings.ReplaceAll(words, "\n", "\n    "))
}
