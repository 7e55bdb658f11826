package chat

import (
	"time"
	"unicode/utf8"

	"roost/app/api"
	"roost/app/internal/words"
)

// MaxReaction is the most bytes that a reaction holds: the longest emoji, or a few words.
const MaxReaction = 40

func tidyReaction(typed string) (text string, ok bool) {
	text = api.CleanLine(typed)
	return text, len(text) <= MaxReaction && utf8.ValidString(typed)
}

// checkParent returns the ID that a reply can name, or 0 if others could not tell which message is meant.
func (h *Chat) checkParent(target string, id int64) (int64, error) {
	parent, c, err := h.message(api.MessageID{ID: id})
	switch {
	case err != nil:
		return 0, err
	case c.Target != target:
		return 0, words.Refuse("message %d is in another conversation; answer it there", id)
	case parent.Identity == nil:
		return 0, nil
	}
	return id, nil
}

func (h *Chat) react(now time.Time, r api.Reacting) (api.None, error) {
	m, c, err := h.message(api.MessageID{ID: r.ID})
	if err != nil {
		return api.None{}, err
	}
	text, fits := tidyReaction(r.Text)
	reactor, able := h.byKind[c.Kind].(Reactor)
	switch {
	case !fits:
		err = words.Misuse("a reaction is an emoji or a few words, %d bytes at most; send more as a reply", MaxReaction)
	case !able:
		err = words.Refuse("the protocol of this conversation has no reactions; send a message instead")
	case m.State == api.Notice || m.State == api.Gap:
		err = words.Refuse("line %d is roost's own, and only you see it", r.ID)
	case m.Identity == nil:
		err = words.Refuse("others could not tell which message %d is; send a message instead", r.ID)
	default:
		err = reactor.React(now, c.Target, m, text)
	}
	return api.None{}, err
}
