package engine

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"roost/app/api"
	"roost/store"
)

const (
	defaultPage = 200
	maxPage     = 1000
	maxDraft    = 1 << 20
)

// talk is what differs between kinds of conversation: groups, and SPORE's topics and direct mail.
type talk interface {
	// resolve returns a target in the form that is stored, or says why nothing can be written to it.
	resolve(typed string) (target string, err error)
	// describe fills in the title and the hint.
	describe(now time.Time, c *api.Conversation)
	// dress adds the senders' names and the live state to messages of one conversation.
	dress(now time.Time, target string, rows []store.Message, out []api.Message)
	// send stores a message and returns its ID. Its target has been resolved.
	send(now time.Time, o api.Outgoing) (int64, error)
	estimate(now time.Time, o api.Outgoing) api.Quote
	retry(now time.Time, target string, m store.Message) error
	cancel(now time.Time, target string, m store.Message) error
	// file returns the contents of a message's file.
	file(m store.Message) ([]byte, error)
	// cleared forgets what else is held of a conversation whose history was deleted.
	cleared(target string)
}

func (e *Engine) talk(target string) talk {
	if strings.IndexAny(strings.TrimSpace(target), "#@") == 0 {
		return e.spore
	}
	return groupTalk{e}
}

// conversation finds a target's stored form and its row, whose ID is 0 if nothing has been said yet.
func (e *Engine) conversation(typed string) (store.Conversation, error) {
	target, err := e.talk(typed).resolve(typed)
	for _, c := range e.DB.Conversations() {
		if c.Target == target || err != nil && c.Target == typed {
			return c, nil
		}
	}
	return store.Conversation{Target: target}, err
}

func (e *Engine) listConversations(now time.Time, _ api.None) ([]api.Conversation, error) {
	list := []api.Conversation{}
	for _, c := range e.DB.Conversations() {
		out := api.Conversation{Target: c.Target, Kind: c.Kind, LastRead: c.LastRead, Muted: c.Muted, Draft: c.Draft}
		out.Unread, out.Mentions = e.DB.Unread(c)
		e.talk(c.Target).describe(now, &out)
		list = append(list, out)
	}
	return list, nil
}

func pageSize(limit int) int { return min(cmp.Or(max(limit, 0), defaultPage), maxPage) }

func (e *Engine) history(now time.Time, q api.HistoryQuery) ([]api.Message, error) {
	c, err := e.conversation(q.Target)
	if err != nil {
		return nil, err
	}
	if q.Forward {
		return e.messages(now, c.Target, e.DB.MessagesAfter(c.ID, q.After, pageSize(q.Limit))), nil
	}
	return e.messages(now, c.Target, e.DB.MessagesBefore(c.ID, q.Before, pageSize(q.Limit))), nil
}

// messages makes rows of one conversation fit to show.
func (e *Engine) messages(now time.Time, target string, rows []store.Message) []api.Message {
	out := make([]api.Message, len(rows))
	latest := e.Host.Wall().Add(24 * time.Hour)
	for i, m := range rows {
		out[i] = api.Message{
			ID: m.ID, Target: target, Key: hex.EncodeToString(m.Author), Text: api.Clean(m.Text), Time: m.Time, State: m.State, Mine: m.Mine,
			Note: api.CleanLine(m.Note), Mention: m.Mention, OddTime: m.Time.Before(earliestDate) || m.Time.After(latest) && latest.After(earliestDate),
		}
		if m.State == api.Notice {
			out[i].Text = api.CleanLine(m.Text)
		}
		if m.HasFile {
			out[i].File = &api.File{Name: safeFileName(m.FileName), Size: m.FileSize, Done: 1, Parts: 1}
		}
	}
	e.talk(target).dress(now, target, rows, out)
	return out
}

func (e *Engine) targets() map[int64]string {
	targets := map[int64]string{}
	for _, c := range e.DB.Conversations() {
		targets[c.ID] = c.Target
	}
	return targets
}

func (e *Engine) search(_ time.Time, q api.SearchQuery) (*Pending, error) {
	words := strings.Fields(strings.ToLower(q.Words))
	if len(words) == 0 {
		return nil, misuse("give a word to search for")
	}
	var in store.Conversation
	if q.Target != "" {
		var err error
		if in, err = e.conversation(q.Target); err != nil {
			return nil, err
		}
	}
	var rows []store.Message
	find := func(db *store.DB) {
		if q.Target != "" && in.ID == 0 {
			return
		}
		rows = db.FindMessages(in.ID, pageSize(q.Limit), func(m store.Message) bool {
			text := strings.ToLower(m.Text + " " + m.FileName)
			return m.State != api.Notice && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
		})
	}
	return e.beside(find, func(now time.Time) (any, error) {
		found := []api.Message{}
		for id, target := range e.targets() {
			own := slices.DeleteFunc(slices.Clone(rows), func(m store.Message) bool { return m.Conversation != id })
			found = append(found, e.messages(now, target, own)...)
		}
		slices.SortFunc(found, func(a, b api.Message) int { return cmp.Compare(b.ID, a.ID) })
		return found, nil
	}), nil
}

// tidyOutgoing resolves the target, and gives a text the form that it would have if typed here.
func (e *Engine) tidyOutgoing(o api.Outgoing) (api.Outgoing, talk, error) {
	t := e.talk(o.Target)
	var err error
	o.Target, err = t.resolve(o.Target)
	o.Text = strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(o.Text, "\ufeff"), "\r\n", "\n"), "\r\n")
	if o.File != nil {
		o.File = &api.FileData{Name: safeFileName(o.File.Name), Data: o.File.Data}
	}
	return o, t, err
}

func (e *Engine) send(now time.Time, o api.Outgoing) (api.Message, error) {
	o, t, err := e.tidyOutgoing(o)
	switch {
	case err != nil:
		return api.Message{}, err
	case o.File == nil && strings.TrimSpace(o.Text) == "":
		return api.Message{}, misuse("the message is empty")
	case !utf8.ValidString(o.Text):
		return api.Message{}, misuse("the text is not UTF-8; convert it, or send it as a file")
	}
	id, err := t.send(now, o)
	if err != nil {
		return api.Message{}, err
	}
	e.run(now)
	m, _ := e.DB.Message(id)
	return e.messages(now, o.Target, []store.Message{m})[0], nil
}

func (e *Engine) estimate(now time.Time, o api.Outgoing) (api.Quote, error) {
	o, t, err := e.tidyOutgoing(o)
	if err != nil {
		return api.Quote{}, err
	}
	return t.estimate(now, o), nil
}

func (e *Engine) mark(_ time.Time, marks api.Marks) (api.None, error) {
	c, err := e.conversation(marks.Target)
	if err != nil {
		return api.None{}, err
	}
	before := c
	if marks.LastRead != nil {
		c.LastRead = max(c.LastRead, *marks.LastRead)
	}
	if marks.Muted != nil {
		c.Muted = *marks.Muted
	}
	if marks.Draft != nil {
		c.Draft = *marks.Draft
	}
	switch {
	case len(c.Draft) > maxDraft:
		return api.None{}, refuse("a draft holds 1 MiB at most; send this as a file")
	case c == before:
		return api.None{}, nil
	case c.ID == 0:
		c.ID = e.DB.AddConversation(c.Target, map[byte]string{'#': "topic", '@': "direct"}[c.Target[0]])
	}
	e.DB.SaveMarks(c)
	return api.None{}, nil
}

func (e *Engine) message(id api.MessageID) (store.Message, string, error) {
	m, ok := e.DB.Message(id.ID)
	if !ok {
		return m, "", refuse("there is no message %d", id.ID)
	}
	return m, e.targets()[m.Conversation], nil
}

func (e *Engine) retry(now time.Time, id api.MessageID) (api.None, error) {
	m, target, err := e.message(id)
	if err == nil {
		err = e.talk(target).retry(now, target, m)
	}
	return api.None{}, err
}

func (e *Engine) cancel(now time.Time, id api.MessageID) (api.None, error) {
	m, target, err := e.message(id)
	if err == nil {
		err = e.talk(target).cancel(now, target, m)
	}
	return api.None{}, err
}

func (e *Engine) openFile(_ time.Time, id api.MessageID) (api.FileData, error) {
	m, target, err := e.message(id)
	if err != nil {
		return api.FileData{}, err
	}
	if !m.HasFile {
		return api.FileData{}, refuse("message %d has no file, or it has not arrived yet", id.ID)
	}
	data, err := e.talk(target).file(m)
	return api.FileData{Name: safeFileName(m.FileName), Data: data}, err
}

func (e *Engine) clearHistory(_ time.Time, t api.Target) (api.None, error) {
	c, err := e.conversation(t.Target)
	if err == nil {
		e.DB.ClearHistory(c.ID)
		e.talk(c.Target).cleared(c.Target)
	}
	return api.None{}, err
}

// about words a time span as roughly as a person would.
func about(d time.Duration) string {
	switch {
	case d < 90*time.Second:
		return fmt.Sprintf("%.0f s", max(d.Seconds(), 1))
	case d < 90*time.Minute:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
