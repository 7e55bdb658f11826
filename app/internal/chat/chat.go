// Package chat is conversations of every kind: their targets, their history, and the operations on their messages.
package chat

import (
	"cmp"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"roost/app/api"
	"roost/app/internal/engine"
	"roost/app/internal/names"
	"roost/app/internal/words"
	"roost/store"
)

const (
	defaultPage = 200
	// MaxPage is the most that one answer lists.
	MaxPage  = 1000
	maxDraft = 1 << 20
)

// Chat is a node's conversations.
type Chat struct {
	People People

	turn    *engine.Turn
	db      *store.DB
	kinds   []Kind
	byKind  map[string]Kind
	sweeper *sweeper
}

// New returns a Chat with no kinds of conversation yet.
func New(turn *engine.Turn, db *store.DB, ownName func() string) *Chat {
	h := &Chat{People: People{ownName: ownName}, turn: turn, db: db}
	h.People.conversations = h.conversationIDs
	h.sweeper = newSweeper(h)
	return h
}

func (h *Chat) conversationIDs() map[string]int64 {
	ids := map[string]int64{}
	for _, c := range h.db.Conversations() {
		ids[c.Target] = c.ID
	}
	return ids
}

// AddConversation returns the conversation with a target, which it makes if need be.
func (h *Chat) AddConversation(target, kind string) int64 {
	if id := h.db.ConversationID(target); id != 0 {
		return id
	}
	h.People.Changed() // it may settle which of two addresses a name means
	return h.db.AddConversation(target, kind)
}

// Collect finds the kinds of conversation, and the people.
func (h *Chat) Collect(parts engine.Parts) {
	h.kinds, h.byKind = engine.Of[Kind](parts), map[string]Kind{}
	for _, kind := range h.kinds {
		for _, stored := range kind.Kinds() {
			h.byKind[stored] = kind
		}
	}
	h.People.sources = engine.Of[PeopleSource](parts)
	h.People.Changed()
}

// Operations adds those that every kind of conversation has.
func (h *Chat) Operations(ops engine.Ops) {
	engine.Reads(ops, api.Conversations, h.listConversations)
	engine.Reads(ops, api.History, h.history)
	engine.SlowReads(ops, api.Search, h.search, h.showFound)
	engine.Reads(ops, api.GetMessage, func(now time.Time, id api.MessageID) (api.Message, error) {
		return h.Show(now, id.ID)
	})
	engine.Reads(ops, api.ReadFeed, h.feed)
	engine.Writes(ops, api.React, h.react)
	engine.Writes(ops, api.DeleteMessage, h.deleteMessage)
	engine.Reads(ops, api.GetExpiry, h.expiry)
	engine.Writes(ops, api.SetExpiry, h.setExpiry)
	engine.Writes(ops, api.Send, h.send)
	engine.Reads(ops, api.Estimate, h.estimate)
	engine.Writes(ops, api.Mark, h.mark)
	engine.Writes(ops, api.Retry, h.retry)
	engine.Writes(ops, api.Cancel, h.cancel)
	engine.Reads(ops, api.OpenFile, h.openFile)
	engine.Writes(ops, api.ClearHistory, h.clearHistory)
}

// resolve asks each kind in turn for a target as typed.
func (h *Chat) resolve(typed string) (Target, error) {
	for _, kind := range h.kinds {
		if target, err := kind.Resolve(typed); !errors.Is(err, ErrOtherKind) {
			return target, h.withLikely(err, typed)
		}
	}
	return Target{}, words.Misuse("%.40q is no group, #topic or @peer", typed)
}

// withLikely adds to a refusal the conversation whose name was nearly typed, if there is one.
func (h *Chat) withLikely(err error, typed string) error {
	refusal, refused := errors.AsType[*api.Error](err)
	if !refused {
		return err
	}
	if likely := h.likely(typed); likely != "" && !strings.Contains(refusal.Message, likely) {
		return &api.Error{Message: refusal.Message + ". Did you mean " + likely + "?", Usage: refusal.Usage}
	}
	return err
}

// likely returns a conversation whose name is nearly what was typed, or a person who lacks only the @.
func (h *Chat) likely(typed string) string {
	const marks = "#@"
	typed = names.Tidy(typed)
	for _, c := range h.db.Conversations() {
		target := c.Target
		if address, isPerson := strings.CutPrefix(target, "@"); isPerson {
			target = "@" + cmp.Or(h.People.Name(address), address)
		}
		near := names.NearMiss(strings.TrimLeft(typed, marks), strings.TrimLeft(target, marks))
		if near && !strings.Contains(target, "~") {
			return target
		}
	}
	for _, kind := range h.kinds {
		if _, err := kind.Resolve("@" + typed); err == nil {
			return "@" + typed
		}
	}
	return ""
}

// conversation finds a target's stored form and its row, whose ID is 0 if nothing has been said yet.
func (h *Chat) conversation(typed string) (store.Conversation, error) {
	target, err := h.resolve(typed)
	if err != nil {
		target = Target{Name: typed}
	}
	for _, c := range h.db.Conversations() {
		if c.Target == target.Name {
			return c, nil
		}
	}
	return store.Conversation{Target: target.Name, Kind: target.Kind}, err
}

// tidyOutgoing resolves the target, and fits the message to its kind.
func (h *Chat) tidyOutgoing(o api.Outgoing) (api.Outgoing, Kind, error) {
	target, err := h.resolve(o.Target)
	o.Target = target.Name
	kind := h.byKind[target.Kind]
	o = Tidy(o)
	if _, takes := kind.(Titler); !takes && o.Title != "" {
		o.Text, o.Title = Titled(o.Title, o.Text), ""
		if err == nil && o.File != nil {
			err = words.Refuse("a file takes a title only on LXMF; send the words on their own")
		}
	}
	if err == nil && o.ReplyTo != 0 {
		o.ReplyTo, err = h.checkParent(o.Target, o.ReplyTo)
	}
	return o, kind, err
}

// Tidy gives what is to be sent the form that it would have if typed here.
func Tidy(o api.Outgoing) api.Outgoing {
	o.Title = api.CleanLine(names.Tidy(o.Title))
	o.Text = strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(o.Text, "\ufeff"), "\r\n", "\n"), "\r\n")
	if o.File != nil {
		o.File = &api.FileData{Name: names.SafeFile(o.File.Name), Data: o.File.Data}
	}
	return o
}

// CheckContents refuses a message that says nothing, or is no text.
func CheckContents(o api.Outgoing) error {
	switch {
	case o.File == nil && strings.TrimSpace(o.Title+o.Text) == "":
		return words.Misuse("the message is empty")
	case !utf8.ValidString(o.Text):
		return words.Misuse("the text is not UTF-8; convert it, or send it as a file")
	}
	return nil
}

// Titled is a text as it is shown: under its title, if it has one.
func Titled(title, text string) string {
	if title == "" || text == "" {
		return title + text
	}
	return title + "\n" + text
}

func (h *Chat) send(now time.Time, o api.Outgoing) (api.Message, error) {
	o, kind, err := h.tidyOutgoing(o)
	if err = cmp.Or(err, CheckContents(o)); err != nil {
		return api.Message{}, err
	}
	id, err := kind.Send(now, o)
	if err != nil {
		return api.Message{}, err
	}
	h.turn.Run(now)
	return h.Show(now, id)
}

func (h *Chat) estimate(now time.Time, o api.Outgoing) (api.Quote, error) {
	o, kind, err := h.tidyOutgoing(o)
	if err != nil {
		return api.Quote{}, err
	}
	return kind.Estimate(now, o), nil
}

func (h *Chat) mark(_ time.Time, marks api.Marks) (api.None, error) {
	c, err := h.conversation(marks.Target)
	if err != nil {
		return api.None{}, err
	}
	before := c
	if marks.LastRead != nil {
		c.LastRead = max(c.LastRead, h.readThrough(c, *marks.LastRead))
	}
	for _, id := range marks.Seen {
		h.db.MarkSeen(c.ID, id)
	}
	if marks.Muted != nil {
		c.Muted = *marks.Muted
	}
	if marks.Draft != nil {
		c.Draft, c.DraftReplyTo = *marks.Draft, marks.DraftReplyTo
	}
	switch {
	case len(c.Draft) > maxDraft:
		return api.None{}, words.Refuse("a draft holds 1 MiB at most; send this as a file")
	case c == before:
		return api.None{}, nil
	case c.ID == 0:
		c.ID = h.AddConversation(c.Target, c.Kind)
	}
	h.db.SaveMarks(c)
	return api.None{}, nil
}

// readThrough takes a conversation's last ID to mean all of it, with the gaps that have been filled since.
func (h *Chat) readThrough(c store.Conversation, id int64) int64 {
	last, found := h.db.LastMessage(c.ID)
	if !found || id < last.ID {
		return min(id, h.db.LastCursor())
	}
	for _, m := range h.db.Arrivals(c.ID, last.ID, MaxPage) {
		last = m
	}
	return last.Cursor
}

func (h *Chat) message(id api.MessageID) (store.Message, store.Conversation, error) {
	m, found := h.db.Message(id.ID)
	for _, c := range h.db.Conversations() {
		if found && c.ID == m.Conversation {
			return m, c, nil
		}
	}
	return m, store.Conversation{}, words.Refuse("there is no message %d", id.ID)
}

func (h *Chat) retry(now time.Time, id api.MessageID) (api.None, error) {
	m, c, err := h.message(id)
	if err == nil {
		err = h.byKind[c.Kind].Retry(now, c.Target, m)
	}
	return api.None{}, err
}

func (h *Chat) cancel(now time.Time, id api.MessageID) (api.None, error) {
	m, c, err := h.message(id)
	if err == nil {
		err = h.byKind[c.Kind].Cancel(now, c.Target, m)
	}
	return api.None{}, err
}

func (h *Chat) openFile(_ time.Time, id api.MessageID) (api.FileData, error) {
	m, c, err := h.message(id)
	if err != nil {
		return api.FileData{}, err
	}
	if !m.HasFile {
		return api.FileData{}, words.Refuse("message %d has no file, or it has not arrived yet", id.ID)
	}
	data, err := h.byKind[c.Kind].File(m)
	return api.FileData{Name: names.SafeFile(m.FileName), Data: data}, err
}

func (h *Chat) clearHistory(_ time.Time, t api.Target) (api.None, error) {
	c, err := h.conversation(t.Target)
	if err != nil {
		return api.None{}, err
	}
	if !t.Confirmed {
		question := "this deletes the history of %s from this node; unsent messages stay"
		if strings.HasPrefix(c.Target, "@") {
			question += ", but a letter that has left and is not read yet is not sent again"
		}
		return api.None{}, words.Remind(question, t.Target)
	}
	h.db.ClearHistory(c.ID)
	h.byKind[c.Kind].Cleared(c.Target)
	return api.None{}, nil
}
