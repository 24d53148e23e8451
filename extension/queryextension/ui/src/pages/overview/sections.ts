import type { ComponentType } from 'react';
import { FiringAlerts } from './FiringAlerts';

/** Shown at the top of the overview. Each loads its own data, and renders nothing if it has nothing to say. */
export const overviewSections: ComponentType[] = [FiringAlerts];
