package chat

import (
	"slices"

	"roost/app/api"
	"roost/ui/internal/dialog"
	"roost/ui/internal/session"
)

// CanAnswer reports whether a reply or a reaction can name a message to the others.
func CanAnswer(m api.Message) bool { return m.Identity != "" && !isNotice(m) }

// IsTheirs reports whether a message is someone else's.
func IsTheirs(m api.Message) bool { return !m.Mine && !isNotice(m) }

func whyUnanswerable(m api.Message) string {
	if isNotice(m) {
		return "That line is roost's own, and only you see it. Select a message."
	}
	return "A reply or reaction could not point the others to that message. Write a plain one."
}

// replyTo makes the draft a reply.
func (p *Pane) replyTo(m api.Message) {
	if !CanAnswer(m) {
		p.s.Refuse(whyUnanswerable(m))
		return
	}
	p.Rest()
	p.draft().parent = &m
	p.edited()
}

// Reply makes the draft a reply to the latest message from someone else or, if it is a reply, to the one before.
// It reports whether it could.
func (p *Pane) Reply() bool {
	theirs, next := p.Latest(IsTheirs), 0
	if len(theirs) == 0 {
		p.s.Refuse("Nobody else has written anything here to reply to.")
		return false
	}
	if parent := p.draft().parent; parent != nil {
		next = slices.IndexFunc(theirs, func(m api.Message) bool { return m.ID == parent.ID }) + 1
	}
	m := theirs[next%len(theirs)]
	p.replyTo(m)
	return CanAnswer(m)
}

func (p *Pane) dropReply() {
	p.draft().parent = nil
	p.edited()
}

var usualReactions = []struct{ sign, words string }{
	{"👍", "yes, good"}, {"❤️", "love"}, {"😂", "funny"}, {"😮", "wow"},
	{"😢", "sad"}, {"🙏", "thanks"}, {"👀", "looking"}, {"👎", "no"},
}

// ChooseReaction opens the menu of reactions to a message.
func (p *Pane) ChooseReaction(m api.Message) {
	if !CanAnswer(m) {
		p.s.Refuse(whyUnanswerable(m))
		return
	}
	item := func(sign, detail string) dialog.Item {
		return dialog.Item{Label: sign, Detail: detail, Do: func() { p.React(m.ID, sign) }}
	}
	menu := dialog.Menu{Title: "React to " + sender(m) + ": " + Gist(m), Field: "Find, or type your own: "}
	for _, r := range m.Reactions {
		if r.Mine {
			takeBack := dialog.Item{Label: r.Text, Detail: "take mine back", Do: func() { p.React(m.ID, "") }}
			menu.Items = append(menu.Items, takeBack)
		}
	}
	for _, r := range usualReactions {
		menu.Items = append(menu.Items, item(r.sign, r.words))
	}
	menu.Other = func(typed string) dialog.Item { return item(typed, "as typed") }
	dialog.Choose(p.s, menu)
}

// React sets our reaction to a message, or with no text takes it back.
func (p *Pane) React(id int64, reaction string) {
	session.Call(p.s, api.React, api.Reacting{ID: id, Text: reaction}, func(api.None) { p.Rest() })
}

// Delete deletes a message from this node.
func (p *Pane) Delete(id int64) {
	deletion := api.Deletion{ID: id}
	dialog.Consent(p.s, api.DeleteMessage, &deletion, &deletion.Confirmed, func(api.None) {
		p.s.Say("Deleted, on this node only.")
		if parent := p.draft().parent; parent != nil && parent.ID == id {
			p.dropReply()
		}
	})
}
