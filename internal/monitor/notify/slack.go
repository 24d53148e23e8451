package notify

import (
	"context"
	"strings"
)

// Slack refuses a message with a longer text in one of these blocks.
const (
	slackHeaderLimit  = 150
	slackSectionLimit = 3000
)

// escapeForSlack disarms <!channel> and <https://example.com|links>.
var escapeForSlack = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace

// fitForSlack cuts text before it is escaped, so that no escape is cut in two, and cuts more until the result fits.
func fitForSlack(text string, limit int) string {
	for room := limit; ; room -= room / 8 {
		escaped := escapeForSlack(shorten(text, room))
		if len(escaped) <= limit {
			return escaped
		}
	}
}

// sendSlack posts to an incoming webhook. Only the link is markup.
func sendSlack(ctx context.Context, c Channel, _ string, n Notice) error {
	type object = map[string]any
	plain := func(block, text string, limit int) object {
		return object{"type": block, "text": object{"type": "plain_text", "text": fitForSlack(text, limit), "emoji": false}}
	}
	blocks := []object{plain("header", n.title(), slackHeaderLimit), plain("section", n.body(), slackSectionLimit)}
	link := "<" + escapeForSlack(n.Link) + "|Open in Tarn>"
	if n.Link != "" && len(link) <= slackSectionLimit {
		blocks = append(blocks, object{"type": "section", "text": object{"type": "mrkdwn", "text": link, "verbatim": true}})
	}
	return postJSON(ctx, c.URL, nil, object{
		"text": fitForSlack(n.title(), slackSectionLimit), "mrkdwn": false, "parse": "none", "unfurl_links": false, "unfurl_media": false, "blocks": blocks,
	})
}
