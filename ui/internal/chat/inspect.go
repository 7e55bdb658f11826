package chat

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"roost/app/api"
	"roost/ui/internal/dialog"
	"roost/ui/internal/session"
	"roost/ui/internal/text"
	"roost/ui/internal/widget"
)

// Latest returns the messages in reach that a command could mean, newest first.
func (p *Pane) Latest(fits func(api.Message) bool) (found []api.Message) {
	for _, m := range slices.Backward(p.history.messages) {
		if fits(m) {
			found = append(found, m)
		}
	}
	return found
}

// CanCancel reports whether a message of ours, or someone else's file, is still on its way.
func CanCancel(m api.Message) bool {
	return CanFetch(m) || m.Mine && slices.Contains([]string{api.Queued, api.Waiting, api.Sent, api.Failed}, m.State)
}

// CanFetch reports whether someone else's message has a file that is not all here.
func CanFetch(m api.Message) bool { return !m.Mine && m.File != nil && !CanSave(m) }

// CanRetry reports whether trying now could move a message or its file on.
func CanRetry(m api.Message) bool {
	return CanCancel(m) || m.State == api.Cancelled
}

// CanSave reports whether a message has a complete file.
func CanSave(m api.Message) bool { return m.File != nil && m.File.Done == m.File.Parts }

var stateWords = map[string]string{
	api.Queued:    "queued on this disk",
	api.Waiting:   "waiting for airtime",
	api.Sent:      "transmitted, with no word back yet",
	api.Stored:    "another node was heard to hold it",
	api.Read:      "a reader has signed for it",
	api.Failed:    "failed",
	api.Cancelled: "cancelled",
}

// route words how a message came.
func route(m api.Message) string {
	var hops string
	if m.Hops != nil {
		hops = text.Count(*m.Hops, "hop")
	}
	return text.Dots(hops, text.Signal(m.Signal))
}

func (p *Pane) facts(m api.Message) []widget.Fact {
	var waitingFor []string
	for _, person := range p.group().People {
		if m.Mine && !person.Me && !person.Hidden && !slices.Contains(m.ReadBy, person.Name) {
			waitingFor = append(waitingFor, person.Name)
		}
	}
	when := func(t time.Time) string { return t.Local().Format("Mon 2 Jan 2006, 15:04:05") }
	var written, answers, file string
	if m.Sent != nil && !m.Mine {
		written = when(*m.Sent) + text.If(m.OddSent, " (their clock was wrong)")
	}
	if m.Parent != nil {
		answers = parentWords(*m.Parent)
	}
	if m.File != nil {
		file = fileWords(m.File)
	}
	signs, givers := tally(m.Reactions)
	for i, sign := range signs {
		signs[i] += " " + strings.Join(givers[sign], ", ")
	}
	unverified := text.If(m.Unverified, " (unverified: nothing ties this name to a key you know)")
	arrived := when(m.Time) + text.If(m.OddTime, " (the clock was wrong)")
	return []widget.Fact{
		{Label: "From", Value: m.From + unverified},
		{Label: "Key", Value: m.Key},
		{Label: "Written", Value: cmp.Or(text.If(m.Mine, arrived), written)},
		{Label: "Arrived", Value: text.If(!m.Mine, arrived)},
		{Label: "Came by", Value: route(m)},
		{Label: "State", Value: text.Dots(stateWords[m.State], text.Slashed(m.Note))},
		{Label: "Read by", Value: strings.Join(m.ReadBy, ", ")},
		{Label: "No word from", Value: strings.Join(waitingFor, ", ")},
		{Label: "Answers", Value: answers},
		{Label: "Reactions", Value: strings.Join(signs, "\n")},
		{Label: "File", Value: file},
		{Label: "Text", Value: m.Text},
	}
}

// inspect opens the details of a message, with what can be done to it.
func (p *Pane) inspect(m api.Message) {
	var keys []session.Key
	offer := func(can bool, key, label, command string, args ...string) {
		if can {
			keys = append(keys, session.Bind(key, label, "", func() { p.s.Run(command, args...) }))
		}
	}
	id, theirs := strconv.FormatInt(m.ID, 10), !m.Mine && !isNotice(m)
	offer(CanRetry(m) && m.Mine, "r", "retry", "retry", id)
	offer(CanRetry(m) && !m.Mine, "r", "fetch the file", "retry", id)
	offer(CanCancel(m), "c", "cancel", "cancel", id)
	offer(CanSave(m), "s", "save the file", "save", "", id)
	offer(m.State == api.Gap, "r", "ask for it again", "group scan", p.target)
	offer(theirs && HoldsVoucher(m.Text), "a", "add to a group", "group add", "", m.Text)
	offer(theirs && HoldsInvite(m.Text), "i", "accept the invite", "accept", m.Text)
	offer(theirs && magnetShape.MatchString(m.Text), "f", "fetch the file", "fetch", magnetShape.FindString(m.Text))
	if CanAnswer(m) {
		keys = append(keys, session.Bind("ctrl+r", "reply", "", func() { p.replyTo(m) }))
	}
	offer(CanAnswer(m), "+", "react", "react", "", id)
	if m.ReplyTo != nil {
		keys = append(keys, session.Bind("o", "original", "", func() { p.history.choose(*m.ReplyTo) }))
	}
	offer(true, "d delete", "delete", "delete", id)
	keys = append(keys, session.Bind("y", "copy", "", func() { p.s.Copy(m.Text) }))
	offer(theirs && m.Key != "" && p.group().Name != "", "n", "petname", "group petname", p.target, m.Key)
	offer(theirs && m.Key != "" && p.group().Name == "", "n", "petname", "peer petname", m.Key)
	dialog.Show(p.s, "Message "+id, dialog.Facts(p.facts(m)...), keys...)
}
