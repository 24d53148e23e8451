import clsx from 'clsx';
import { compiler } from 'markdown-to-jsx/react';
import { createElement, type ComponentProps, type ComponentType, type ReactNode } from 'react';
import { Link } from './Link';
import './Markdown.css';

function Anchor({ href = '', ownOnly, children }: ComponentProps<'a'> & { ownOnly?: boolean }) {
  const url = URL.canParse(href, location.href) ? new URL(href, location.href) : undefined;
  if (!href || !url || !['http:', 'https:', 'mailto:'].includes(url.protocol)) return children;
  if (url.origin !== location.origin || url.pathname.startsWith('//')) {
    if (ownOnly) return children;
    return (
      <a href={url.href} target="_blank" rel="noreferrer">
        {children}
      </a>
    );
  }
  const params = Object.fromEntries([...url.searchParams.keys()].map((name) => [name, url.searchParams.getAll(name)]));
  return (
    <Link to={url.pathname} params={params}>
      {children}
    </Link>
  );
}

// An image would tell its server who looks at the dashboard, so it is a link.
const ImageLink = ({ src, alt }: ComponentProps<'img'>) => <Anchor href={src}>{alt || src}</Anchor>;

// The page has the first level of headings, and the panel the second.
const overrides = { a: Anchor, img: ImageLink, h1: { component: 'h3' }, h2: { component: 'h3' } } as const;

const allowedProps = new Set(['key', 'href', 'src', 'alt', 'start', 'type', 'checked', 'readOnly', 'children']);

// A code fence can carry any attributes, and a style could cover the page. A cell's style is only its alignment.
function createPlainElement(type: ComponentType | string, props: object | null, ...children: ReactNode[]) {
  const isCell = type === 'td' || type === 'th';
  const kept = Object.entries(props ?? {}).filter(([name]) => allowedProps.has(name) || (isCell && name === 'style'));
  return createElement(type, Object.fromEntries(kept), ...children);
}

// Telemetry can talk a model into an address that carries data away, so it gets links only within Tarn.
const ownOnlyOverrides = {
  ...overrides,
  a: ({ href, children }: ComponentProps<'a'>) => (
    <Anchor href={href} ownOnly>
      {children}
    </Anchor>
  ),
  img: ({ alt }: ComponentProps<'img'>) => alt,
};

export function Markdown({
  text,
  ownLinksOnly,
  className,
}: {
  text: string;
  ownLinksOnly?: boolean;
  className?: string;
}) {
  const options = { disableParsingRawHTML: true, disableFrontmatter: true, forceBlock: true, wrapper: null };
  return (
    <div className={clsx('markdown', className)}>
      {compiler(text, {
        ...options,
        createElement: createPlainElement,
        overrides: ownLinksOnly ? ownOnlyOverrides : overrides,
      })}
    </div>
  );
}
