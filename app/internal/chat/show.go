package chat

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/engine"
	"roost/app/internal/names"
	"roost/store"
)

const (
	// clockSlack is how far ahead of ours an author's clock may be before its time is not shown.
	clockSlack = 5 * time.Minute
	// parentLength is how many characters of a reply's parent come with it.
	parentLength = 120
)

// Show returns a message that is stored, fit to show.
func (h *Chat) Show(now time.Time, id int64) (api.Message, error) {
	m, c, err := h.message(api.MessageID{ID: id})
	if err != nil {
		return api.Message{}, err
	}
	return h.messages(now, c, []store.Message{m})[0], nil
}

// mixed makes rows of any conversations fit to show. It leaves out those of one that is being deleted.
func (h *Chat) mixed(now time.Time, rows []store.Message) []api.Message {
	out := []api.Message{}
	if len(rows) == 0 {
		return out
	}
	within := map[int64][]store.Message{}
	for _, row := range rows {
		within[row.Conversation] = append(within[row.Conversation], row)
	}
	shown := map[int64]api.Message{}
	for _, c := range h.db.Conversations() {
		for _, m := range h.messages(now, c, within[c.ID]) {
			shown[m.ID] = m
		}
	}
	for _, row := range rows {
		if m, ok := shown[row.ID]; ok {
			out = append(out, m)
		}
	}
	return out
}

// messages makes rows of one conversation fit to show.
func (h *Chat) messages(now time.Time, c store.Conversation, rows []store.Message) []api.Message {
	out := make([]api.Message, len(rows))
	if len(rows) == 0 {
		return out
	}
	wall := h.turn.Wall()
	for i, row := range rows {
		out[i] = present(c, row, wall)
	}
	h.byKind[c.Kind].Annotate(now, c.Target, rows, out)
	h.addAnswers(now, c, rows, out)
	return out
}

// present is all of a message that its row says.
func present(c store.Conversation, row store.Message, wall time.Time) api.Message {
	m := api.Message{
		ID: row.ID, Cursor: row.Cursor, Target: c.Target, Key: hex.EncodeToString(row.Author),
		Text: api.Clean(row.Text),
		Time: row.Time, State: row.State, Mine: row.Mine, Note: api.CleanLine(row.Note), Mention: row.Mention,
		Identity: hex.EncodeToString(row.Identity), New: c.IsNew(row), Reactions: []api.Reaction{},
	}
	latest := wall.Add(24 * time.Hour)
	m.OddTime = row.Time.Before(engine.EarliestDate) || row.Time.After(latest) && latest.After(engine.EarliestDate)
	m.Action = row.State != api.Notice && strings.HasPrefix(strings.TrimRight(m.Text, " \n"), api.ActionPrefix)
	sent := row.Sent
	if row.Mine && sent.IsZero() {
		sent = row.Time
	}
	if year := sent.Year(); year > 1 && year < 9999 { // JSON has no others
		m.Sent = &sent
		m.OddSent = sent.Before(engine.EarliestDate) || !m.OddTime && sent.After(row.Time.Add(clockSlack))
	}
	if row.State == api.Notice {
		m.Text = api.CleanLine(row.Text)
	}
	if row.HasFile {
		m.File = &api.File{Name: names.SafeFile(row.FileName), Size: row.FileSize, Done: 1, Parts: 1}
	}
	if route := row.Route; route != nil {
		m.Hops = &route.Hops
		if route.HasRadio {
			m.Signal = &api.Signal{RSSI: route.RSSI, SNR: route.SNR}
		}
	}
	if notice := row.Notice; notice != nil {
		m.Event = &api.Event{Kind: notice.Kind, Subject: hex.EncodeToString(notice.Subject)}
		m.Event.Values = map[string]string{}
		for name, value := range notice.Values {
			m.Event.Values[name] = api.CleanLine(value)
		}
	}
	return m
}

// addAnswers adds reactions, and the parents of replies.
func (h *Chat) addAnswers(now time.Time, c store.Conversation, rows []store.Message, out []api.Message) {
	senders := map[string]string{}
	nameOf := func(author []byte, mine bool) string {
		key := fmt.Sprintf("%x %t", author, mine)
		if _, known := senders[key]; !known {
			row := store.Message{Conversation: c.ID, Author: author, Mine: mine, State: api.Received}
			named := []api.Message{present(c, row, time.Time{})}
			h.byKind[c.Kind].Annotate(now, c.Target, []store.Message{row}, named)
			senders[key] = named[0].From
		}
		return senders[key]
	}
	reactions := h.db.Reactions(rows)
	for i, row := range rows {
		m := &out[i]
		for _, r := range reactions[row.ID] {
			if text, ok := tidyReaction(r.Text); ok && text != "" {
				from := nameOf(r.Author, r.Mine)
				m.Reactions = append(m.Reactions, api.Reaction{From: from, Text: text, Mine: r.Mine})
			}
		}
		if row.ReplyTo == nil {
			continue
		}
		m.Parent = &api.Parent{}
		if parent, found := h.db.MessageByIdentity(c.ID, row.ReplyTo); found {
			start := fmt.Sprintf("%.*s", parentLength, cmp.Or(parent.Text, parent.FileName))
			m.ReplyTo = &parent.ID
			m.Parent = &api.Parent{From: nameOf(parent.Author, parent.Mine), Text: api.CleanLine(start)}
		}
	}
}
