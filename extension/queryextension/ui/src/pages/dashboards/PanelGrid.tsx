import clsx from 'clsx';
import { GripVertical } from 'lucide-react';
import { useRef, useState, type CSSProperties, type KeyboardEvent, type PointerEvent, type ReactNode } from 'react';
import { IconButton } from '../../components/controls';
import { columns, inReadingOrder, moved, placeOf, resized, stepped } from '../../dashboards/layout';
import { nameOf, type Panel, type Variable } from '../../dashboards/model';
import { PanelCard } from './PanelCard';

interface Props {
  panels: Panel[];
  variables: Variable[];
  /** Given while the dashboard is edited. */
  editing?: { onArrange: (panels: Panel[]) => void; actionsOf: (panel: Panel, index: number) => ReactNode };
}

/** A drag under way. Its points are in columns and rows from the grid's corner, so scrolling does not upset it. */
interface Drag {
  index: number;
  change: typeof moved;
  start: [number, number];
  right: number;
  down: number;
}

const arrows: Record<string, [right: number, down: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export function PanelGrid({ panels, variables, editing }: Props) {
  const grid = useRef<HTMLDivElement>(null);
  const [drag, setDrag] = useState<Drag>();
  const [announcement, announce] = useState('');
  const shown = drag && (drag.right || drag.down) ? drag.change(panels, drag.index, drag.right, drag.down) : panels;
  const readingOrder = inReadingOrder(shown);

  function pointOf({ clientX, clientY }: PointerEvent): [number, number] {
    if (!grid.current) return [0, 0];
    const { left, top, width } = grid.current.getBoundingClientRect();
    const style = getComputedStyle(grid.current);
    const gap = parseFloat(style.rowGap);
    return [((clientX - left) * columns) / (width + gap), (clientY - top) / (parseFloat(style.gridAutoRows) + gap)];
  }

  function beginDrag(event: PointerEvent<HTMLElement>, index: number) {
    const target = event.target as Element;
    const isResizing = target.matches('.panel-corner');
    const isMoving = target.closest('.panel > header') && !target.closest('button:not(.panel-grip)');
    if (event.button !== 0 || !(isResizing || isMoving) || matchMedia('(max-width: 760px)').matches) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    setDrag({ index, change: isResizing ? resized : moved, start: pointOf(event), right: 0, down: 0 });
  }

  function continueDrag(event: PointerEvent) {
    if (!drag) return;
    const edge = 48;
    const beyond = Math.max(0, event.clientY - innerHeight + edge) + Math.min(0, event.clientY - edge);
    grid.current?.closest('main')?.scrollBy(0, beyond / 2);
    const [x, y] = pointOf(event);
    const [right, down] = [Math.round(x - drag.start[0]), Math.round(y - drag.start[1])];
    if (right !== drag.right || down !== drag.down) setDrag({ ...drag, right, down });
  }

  function onArrow(event: KeyboardEvent<HTMLElement>, index: number) {
    const [right, down] = arrows[event.key] ?? [];
    if (right === undefined || down === undefined) return;
    event.preventDefault();
    const next = (event.shiftKey ? resized : stepped)(panels, index, right, down);
    const { x = 0, y = 0, width, height } = next[index]?.grid ?? {};
    editing?.onArrange(next);
    announce(`Column ${x + 1}, row ${y + 1}, ${width} wide, ${height} high`);
    const cell = event.currentTarget.closest('.panel');
    requestAnimationFrame(() => cell?.scrollIntoView({ block: 'nearest' }));
  }

  return (
    <>
      <div
        ref={grid}
        className={clsx('panel-grid', { editing, dragging: drag })}
        onPointerMove={continueDrag}
        onPointerUp={() => drag && editing?.onArrange(shown)}
        onLostPointerCapture={() => setDrag(undefined)}
      >
        {shown.map((panel, index) => {
          const { x, y, width, height } = placeOf(panel);
          const area = `${y + 1} / ${x + 1} / span ${height} / span ${width}`;
          const grip = editing && (
            <IconButton
              className="panel-grip desktop-only"
              icon={GripVertical}
              label={`Arrange ${nameOf(panel)}: arrow keys move it, and with Shift resize it`}
              onKeyDown={(event) => onArrow(event, index)}
            />
          );
          return (
            <div
              key={index}
              className={clsx('panel-cell', { held: drag?.index === index })}
              data-type={panel.type}
              style={{ '--area': area, '--rows': height, order: readingOrder.indexOf(panel) } as CSSProperties}
              onPointerDown={editing && ((event) => beginDrag(event, index))}
            >
              <PanelCard panel={panel} variables={variables} grip={grip} actions={editing?.actionsOf(panel, index)} />
              {editing && <span className="panel-corner desktop-only" title="Drag to resize" />}
            </div>
          );
        })}
      </div>
      <p className="visually-hidden" aria-live="polite">
        {announcement}
      </p>
    </>
  );
}
