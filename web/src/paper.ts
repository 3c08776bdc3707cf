import { createContext } from 'preact';
import { useContext } from 'preact/hooks';

export const PaperContext = createContext(false);

/** Whether the page is being drawn for a printer. */
export const useIsOnPaper = (): boolean => useContext(PaperContext);
