package command

import (
	"strings"

	"roost/app/api"
	"roost/ui/internal/chat"
	"roost/ui/internal/session"
)

func (t *Table) answerCommands() []command {
	var (
		words = param{name: "TEXT"}
		deed  = param{name: "TEXT", ask: "What do you do? It is shown after your name."}
		id    = param{name: "ID"}
	)
	return []command{
		{"reply", []param{words}, "reply to the latest message from someone else", t.here(t.reply)},
		{"react", []param{words, id}, "react to it with an emoji or a word", t.react},
		{"me", []param{deed}, "say what you do, as in /me waves", t.here(func(target string, a []string) {
			t.send([]string{target, api.ActionPrefix + a[0]})
		})},
	}
}

func (t *Table) reply(target string, a []string) {
	t.chat.Open(target)
	if t.chat.Reply() && a[0] != "" {
		t.chat.SendHere(a[0])
	}
}

func isNumber(typed string) bool { return typed != "" && strings.Trim(typed, "0123456789") == "" }

func (t *Table) react(a []string) {
	if a[1] != "" && !isNumber(a[1]) {
		if isNumber(a[0]) {
			t.s.Refuse("A message's ID goes last, as in /react 👍 " + a[0] + ".")
			return
		}
		a = []string{a[0] + " " + a[1], ""}
	}
	t.message(a[1], chat.IsTheirs, "Nobody else has written anything here to react to.", func(m api.MessageID) {
		if a[0] != "" {
			t.chat.React(m.ID, a[0])
			return
		}
		session.Call(t.s, api.GetMessage, m, t.chat.ChooseReaction)
	})
}
