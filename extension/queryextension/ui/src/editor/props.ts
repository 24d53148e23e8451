export interface EditorProps {
  label: string;
  value: string;
  onChange: (text: string) => void;
  /** Called on Ctrl-Enter, and in PromQL on Enter too. */
  onRun?: (text: string) => void;
  placeholder?: string;
}
